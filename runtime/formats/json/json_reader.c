/* The kernel that reads JSON splits as batches of lazily decoded records. */
#include "formats/json/json.h"

#include "base/error.h"
#include "base/memory.h"
#include "formats/fields.h"
#include "formats/json/json_table_source.h"
#include "text/value_printer.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

constexpr int ERROR_CONTEXT_SIZE = 24;

/* The token that the parser expects next, after any whitespace. */
typedef enum parser_state {
    EXPECT_RECORD, /* or the end of the file */
    EXPECT_ARRAY,
    EXPECT_FIRST_ITEM,
    EXPECT_ITEM,
    EXPECT_COMMA,
    EXPECT_NOTHING,
    EXPECT_NEXT_SPLIT, /* no item starts in this split */
} parser_state;

typedef enum step_result {
    STEP_ADVANCED,
    STEP_SPLIT_DONE,
    STEP_NEEDS_MORE,
    STEP_FAILED, /* see scanner.error_message */
} step_result;

typedef struct json_reader {
    kernel base;
    split_reader *input;
    json_framing framing;
    bool starts_in_array;
    json_nesting start;
    bool in_split;
    const char *cursor;
    parser_state expected;
    json_table_source table;
    batch records;
} json_reader;

static uint64_t get_offset(const json_reader *reader, const char *cursor) {
    return reader->input->offset + (uint64_t)(cursor - reader->input->data);
}

static step_result fail_step(json_reader *reader, const char *cursor, const char *error_message) {
    json_scan_fail(&reader->table.scanner, cursor, error_message);
    return STEP_FAILED;
}

static step_result read_record(json_reader *reader, parser_state next_state) {
    const split_reader *input = reader->input;
    json_scanner *scanner = &reader->table.scanner;
    const char *start = reader->cursor, *end = input->data + input->size;
    const char *after = json_scan_record(scanner, start);
    static_assert(JSON_MAX_RECORD_SIZE == 128 << 20, "the message states the limit");
    if ((after ? after : scanner->error_position) - start > JSON_MAX_RECORD_SIZE)
        return fail_step(reader, start, "this record is over the limit of 128 MB");
    if (!after)
        return json_scan_may_be_truncated(scanner, end) && !input->at_end ? STEP_NEEDS_MORE
                                                                          : STEP_FAILED;
    const char *next = json_skip_space(after, false);
    if (next == end && !input->at_end)
        return STEP_NEEDS_MORE;
    if (!scanner->multiline && next < end && *next != '\n' && *next != '\r')
        return fail_step(reader, next, "expected the end of the line, as each holds one record");
    json_table_source_add(&reader->table, (slice){start, (uint32_t)(after - start)});
    reader->cursor = next;
    reader->expected = next_state;
    return STEP_ADVANCED;
}

static step_result consume_punctuation(json_reader *reader, parser_state next_state) {
    reader->cursor++;
    reader->expected = next_state;
    return STEP_ADVANCED;
}

static step_result step_in_array(json_reader *reader) {
    char next = *reader->cursor;
    switch (reader->expected) {
    case EXPECT_ARRAY:
        return next == '[' ? consume_punctuation(reader, EXPECT_FIRST_ITEM)
                           : fail_step(reader, reader->cursor, "expected the [ of an array");
    case EXPECT_FIRST_ITEM:
        return next == ']' ? consume_punctuation(reader, EXPECT_NOTHING)
                           : read_record(reader, EXPECT_COMMA);
    case EXPECT_ITEM:
        return read_record(reader, EXPECT_COMMA);
    case EXPECT_COMMA:
        if (next == ',' && get_offset(reader, reader->cursor) >= reader->input->limit)
            return STEP_SPLIT_DONE;
        return next == ',' || next == ']'
                   ? consume_punctuation(reader, next == ',' ? EXPECT_ITEM : EXPECT_NOTHING)
                   : fail_step(reader, reader->cursor, "expected a comma or ]");
    default:
        return fail_step(
            reader, reader->cursor,
            "expected nothing after the array; pass format = \"lines\" if each line is a "
            "record");
    }
}

/* A split owns the lines that start in it, so `cursor` stays before a line's indentation. */
static step_result step_in_lines(json_reader *reader) {
    const split_reader *input = reader->input;
    while (*reader->cursor == '\n' || *reader->cursor == '\r')
        reader->cursor++;
    if (get_offset(reader, reader->cursor) >= input->limit)
        return STEP_SPLIT_DONE;
    const char *line = reader->cursor, *first = json_skip_space(line, false);
    if (first == input->data + input->size)
        return input->at_end ? STEP_SPLIT_DONE : STEP_NEEDS_MORE;
    reader->cursor = first;
    if (*first == '\n' || *first == '\r')
        return STEP_ADVANCED;
    step_result result = read_record(reader, EXPECT_RECORD);
    if (result != STEP_ADVANCED)
        reader->cursor = line;
    return result;
}

static step_result run_step(json_reader *reader) {
    const split_reader *input = reader->input;
    if (!reader->table.scanner.multiline)
        return step_in_lines(reader);
    if (reader->expected == EXPECT_NEXT_SPLIT)
        return STEP_SPLIT_DONE;
    reader->cursor = json_skip_space(reader->cursor, true);
    if (reader->cursor == input->data + input->size) {
        if (!input->at_end)
            return STEP_NEEDS_MORE;
        if (reader->expected == EXPECT_RECORD || reader->expected == EXPECT_NOTHING)
            return STEP_SPLIT_DONE;
    }
    return reader->expected == EXPECT_RECORD ? read_record(reader, EXPECT_RECORD)
                                             : step_in_array(reader);
}

static void append_location(const json_reader *reader, const char *cursor, byte_buffer *location) {
    uint64_t offset = get_offset(reader, cursor);
    uint64_t line_start = split_reader_format_location(reader->input, offset, location);
    byte_buffer_format(location, ", column %" PRIu64, offset - line_start + 1);
}

/* Names a common extension of JSON that starts at `position`, or returns an empty string. */
static const char *get_syntax_hint(const json_reader *reader, const char *position) {
    if (position[0] == '/' && (position[1] == '/' || position[1] == '*'))
        return "; JSON has no comments";
    const char *previous = position;
    while (previous > reader->cursor && isspace((unsigned char)previous[-1]))
        previous--;
    bool follows_comma =
        previous > reader->cursor ? previous[-1] == ',' : reader->expected == EXPECT_ITEM;
    return follows_comma && (*position == ']' || *position == '}') ? "; remove the trailing comma"
                                                                   : "";
}

static bool report_syntax_error(const json_reader *reader) {
    const json_scanner *scanner = &reader->table.scanner;
    const char *end = reader->input->data + reader->input->size;
    byte_buffer message = {};
    append_location(reader, scanner->error_position, &message);
    uint32_t size = 0;
    while (size < ERROR_CONTEXT_SIZE && scanner->error_position + size < end &&
           scanner->error_position[size] != '\n' && scanner->error_position[size] != '\r')
        size++;
    byte_buffer_format(&message, ", at ");
    if (size > 0)
        packed_describe_string(&message, (slice){scanner->error_position, size});
    else
        byte_buffer_format(&message, "the end of the %s",
                           scanner->error_position == end ? "file" : "line");
    error_set(ERROR_INPUT, "%.*s: %s%s", (int)message.size, message.data, scanner->error_message,
              get_syntax_hint(reader, scanner->error_position));
    byte_buffer_free(&message);
    return false;
}

/* Leaves the batch empty only at the end of the split. Records before a malformed record are
 * returned before the error. */
static bool read_records(json_reader *reader) {
    split_reader *input = reader->input;
    for (;;) {
        json_table_source_clear(&reader->table);
        step_result result = STEP_ADVANCED;
        while (result == STEP_ADVANCED && reader->table.row_count < BATCH_ROWS)
            result = run_step(reader);
        if (reader->table.row_count > 0 || result == STEP_SPLIT_DONE)
            return true;
        if (result == STEP_FAILED)
            return report_syntax_error(reader);
        if (!split_reader_refill(input, (size_t)(reader->cursor - input->data)))
            return false;
        reader->cursor = input->data;
    }
}

static bool start_in_array(json_reader *reader) {
    bool found;
    if (!json_find_item(reader->input, reader->start, &found))
        return false;
    reader->table.scanner.multiline = true;
    reader->expected = found ? EXPECT_ITEM : EXPECT_NEXT_SPLIT;
    reader->cursor = reader->input->data;
    return true;
}

static bool start_split(json_reader *reader) {
    split_reader *input = reader->input;
    if (reader->starts_in_array && input->split_index == 0)
        return start_in_array(reader);
    json_framing framing = input->split->start > 0 ? JSON_LINES : reader->framing;
    if (framing == JSON_DETECT)
        framing = json_detect_framing(input);
    if (framing == JSON_DETECT || !split_reader_skip_partial_line(input))
        return false;
    reader->table.scanner.multiline = framing != JSON_LINES;
    reader->expected = framing == JSON_ARRAY ? EXPECT_ARRAY : EXPECT_RECORD;
    reader->cursor = input->data;
    return true;
}

static bool next_batch(kernel *self, const batch **records) {
    json_reader *reader = (json_reader *)self;
    *records = nullptr;
    do {
        if (reader->in_split && !read_records(reader))
            return false;
        if (reader->table.row_count > 0) {
            reader->records.count = reader->table.row_count;
            *records = &reader->records;
            return true;
        }
        if (!split_reader_open_next(reader->input, &reader->in_split) ||
            (reader->in_split && !start_split(reader)))
            return false;
    } while (reader->in_split);
    return true;
}

static void locate_row(kernel *self, uint32_t row, byte_buffer *location) {
    const json_reader *reader = (json_reader *)self;
    if (row >= reader->table.row_count)
        return;
    const char *record = reader->table.records[row].data;
    if (reader->table.scanner.multiline)
        append_location(reader, record, location);
    else
        split_reader_format_location(reader->input, get_offset(reader, record), location);
}

static void destroy(kernel *self) {
    json_reader *reader = (json_reader *)self;
    split_reader_destroy(reader->input);
    json_table_source_free(&reader->table);
    free(reader);
}

kernel *json_reader_create(split_reader *input, json_framing framing, const json_nesting *start) {
    static const kernel_methods methods = {
        .next = next_batch, .locate = locate_row, .destroy = destroy};
    json_reader *reader = NEW(json_reader);
    reader->base.methods = &methods;
    reader->input = input;
    reader->framing = framing;
    reader->starts_in_array = start != nullptr;
    reader->start = start ? *start : (json_nesting){};
    reader->records.width = 1;
    reader->records.columns[0] = (column){COLUMN_TABLES, .tables = &reader->table.source};
    return &reader->base;
}
