#include "io/split_reader.h"

#include "base/error.h"
#include "base/memory.h"
#include "io/file_signatures.h"
#include "io/line_counter.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Small enough that the data is still in the L2 cache when it is parsed. */
constexpr int DEFAULT_READ_SIZE = 256 << 10;
/* Bytes read past a split's end, usually enough to complete its last record. */
constexpr int OVERRUN_SIZE = 4 << 10;
constexpr int LINE_END_SIZE = 2;
constexpr int CACHE_LINE_SIZE = 64;

static size_t read_size = DEFAULT_READ_SIZE;

typedef struct split_reader_state {
    split_reader view; /* view.data points into `buffer` */
    byte_buffer buffer;
    input_stream *input;
    file_split *splits;
    uint32_t split_count;
    uint32_t splits_opened;
    char *encoding;
    line_counter lines;
} split_reader_state;

void split_reader_set_read_size(size_t size) {
    read_size = size ? size : DEFAULT_READ_SIZE;
}

split_reader *split_reader_create(const file_split *splits, uint32_t count, const char *encoding) {
    split_reader_state *state = NEW(split_reader_state);
    state->splits = memory_duplicate(splits, count * sizeof *splits);
    state->split_count = count;
    for (uint32_t i = 0; i < count; i++)
        state->splits[i].file.path = memory_format("%s", splits[i].file.path);
    state->encoding = encoding ? memory_format("%s", encoding) : nullptr;
    state->view.data = byte_buffer_reserve(&state->buffer, 0);
    state->view.at_end = true;
    return &state->view;
}

void split_reader_destroy(split_reader *reader) {
    split_reader_state *state = (split_reader_state *)reader;
    if (!state)
        return;
    input_stream_close(state->input);
    line_counter_reset(&state->lines);
    for (uint32_t i = 0; i < state->split_count; i++)
        free((char *)state->splits[i].file.path);
    free(state->splits);
    free(state->encoding);
    byte_buffer_free(&state->buffer);
    free(state);
}

void split_reader_consume(split_reader *reader, size_t size) {
    reader->data += size;
    reader->size -= size;
    reader->offset += size;
}

/* Returns at least the buffered size, so that rescanning a long record takes linear time overall.
 */
static size_t get_next_read_size(const split_reader *reader) {
    uint64_t position = reader->offset + reader->size;
    uint64_t split_remaining = reader->limit > position ? reader->limit - position : 0;
    size_t size = MIN_OF(read_size, MIN_OF(split_remaining, read_size) + OVERRUN_SIZE);
    size = MAX_OF(size, reader->size);
    return MIN_OF(size, SPLIT_READER_MAX_RECORD_SIZE + LINE_END_SIZE - reader->size);
}

/* Moves the buffered data so that `requested_size` more bytes fit, and returns their address.
 * Addresses and file offsets get the same cache-line alignment; otherwise the kernel copies from
 * the page cache three times slower. */
static char *reserve_capacity(split_reader_state *state, size_t requested_size) {
    split_reader *reader = &state->view;
    byte_buffer *buffer = &state->buffer;
    size_t old_start = (size_t)(reader->data - buffer->data);
    char *start = byte_buffer_reserve(buffer, CACHE_LINE_SIZE + reader->size + requested_size);
    start += (reader->offset - (uintptr_t)start) % CACHE_LINE_SIZE;
    reader->data = memmove(start, buffer->data + old_start, reader->size);
    return start + reader->size;
}

static bool read_more(split_reader_state *state, size_t requested_size) {
    split_reader *reader = &state->view;
    char *destination = reserve_capacity(state, requested_size);
    size_t size = 0;
    if (!input_stream_read(state->input, destination, requested_size, &size))
        return false;
    destination[size] = '\0';
    reader->size += size;
    reader->at_end = size < requested_size;
    return true;
}

bool split_reader_refill(split_reader *reader, size_t consumed_size) {
    split_reader_consume(reader, consumed_size);
    if (reader->at_end)
        return true;
    if (reader->size > SPLIT_READER_MAX_RECORD_SIZE)
        return split_reader_set_error(
            reader, reader->offset,
            "this record is over the limit of %d MB; is a line end or a closing "
            "quote missing?",
            SPLIT_READER_MAX_RECORD_SIZE >> 20);
    return read_more((split_reader_state *)reader, get_next_read_size(reader));
}

void split_reader_remove_limit(split_reader *reader) {
    reader->limit = UINT64_MAX;
}

bool split_reader_seek(split_reader *reader, uint64_t offset) {
    split_reader_state *state = (split_reader_state *)reader;
    input_stream_close(state->input);
    state->input =
        input_stream_open(&reader->split->file, offset, reader->split->end, state->encoding);
    reader->size = 0;
    reader->offset = offset;
    return state->input &&
           read_more(state, MAX_OF(get_next_read_size(reader), FILE_SIGNATURE_MAX_SIZE));
}

static bool starts_with(const split_reader *reader, const char *signature) {
    return reader->size >= strlen(signature) &&
           memcmp(reader->data, signature, strlen(signature)) == 0;
}

static bool check_file_signature(split_reader *reader) {
    const char *path = reader->split->file.path;
    if (starts_with(reader, "\xFF\xFE") || starts_with(reader, "\xFE\xFF"))
        return error_set(ERROR_INPUT,
                         "%s starts with a UTF-16 byte-order mark; read it with the option "
                         "encoding = \"UTF-16\"",
                         path);
    if (!file_signature_check_text(path, reader->data, reader->size))
        return false;
    if (starts_with(reader, "\xEF\xBB\xBF")) {
        split_reader_consume(reader, 3);
        /* The first record belongs to this split, even if the split ends within the byte-order
         * mark. */
        reader->limit = MAX_OF(reader->limit, reader->offset + 1);
    }
    return true;
}

bool split_reader_open_next(split_reader *reader, bool *found) {
    split_reader_state *state = (split_reader_state *)reader;
    *found = state->splits_opened < state->split_count;
    if (!*found)
        return true;
    line_counter_reset(&state->lines);
    reader->split_index = state->splits_opened++;
    const file_split *split = reader->split = &state->splits[reader->split_index];
    reader->limit = split->end < split->file.size ? split->end : UINT64_MAX;
    reader->byte_before_split = '\0';
    if (split->start == 0)
        return split_reader_seek(reader, 0) && check_file_signature(reader);
    if (!split_reader_seek(reader, split->start - 1))
        return false;
    if (reader->size == 0)
        return error_set(ERROR_INPUT, "%s is shorter than its size says", split->file.path);
    reader->byte_before_split = reader->data[0];
    split_reader_consume(reader, 1);
    return true;
}

bool split_reader_skip_partial_line(split_reader *reader) {
    if (reader->split->start == 0)
        return true;
    char previous = reader->byte_before_split;
    for (;;) {
        for (size_t i = 0; i < reader->size; previous = reader->data[i++]) {
            if (is_line_boundary(previous, reader->data[i])) {
                split_reader_consume(reader, i);
                return true;
            }
        }
        split_reader_consume(reader, reader->size);
        if (reader->at_end || reader->offset >= reader->limit)
            return true;
        if (!split_reader_refill(reader, 0))
            return false;
    }
}

uint64_t split_reader_format_location(const split_reader *reader, uint64_t offset,
                                      byte_buffer *location) {
    saved_error last_error = error_save();
    const file_info *file = &reader->split->file;
    split_reader_state *state = (split_reader_state *)reader;
    if (line_counter_advance_to(&state->lines, file, state->encoding, offset))
        byte_buffer_format(location, "%s, line %" PRIu64, file->path, state->lines.line);
    else
        byte_buffer_format(location, "%s, byte %" PRIu64, file->path, offset + 1);
    error_restore(last_error);
    return state->lines.line_start;
}

bool split_reader_set_error(const split_reader *reader, uint64_t offset, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    byte_buffer location = {};
    split_reader_format_location(reader, offset, &location);
    error_set(ERROR_INPUT, "%.*s: %s", (int)location.size, location.data, message);
    byte_buffer_free(&location);
    return false;
}
