/* The kernel that reads whole files, each as a batch of one record. */
#include "base/error.h"
#include "base/memory.h"
#include "formats/text/text_reader.h"
#include "io/file_signatures.h"
#include "variant/packed.h"

#include <stdlib.h>
#include <string.h>

/* A packed string also has a tag and a size. */
constexpr int MAX_CONTENT_SIZE = PACKED_MAX_SIZE - 8;
constexpr int MIN_READ_SIZE = 4 << 10;
constexpr int GROWTH_DIVISOR = 32; /* over-allocates 1/32, in case the next file is larger */

typedef struct whole_file_reader {
    kernel base;
    file_info *files;
    uint32_t file_count;
    uint32_t files_read;
    char *encoding;
    byte_buffer bytes; /* the current file's contents, then its path */
    slice path;
    slice contents;
    batch records;
} whole_file_reader;

static bool report_file_too_large(const file_info *file) {
    return error_set(ERROR_INPUT,
                     "%s is over the limit of %d MB for one value; read it by line with textFile",
                     file->path, PACKED_MAX_SIZE >> 20);
}

static bool append_contents(input_stream *input, const file_info *file, byte_buffer *bytes) {
    for (size_t total = 0;;) {
        size_t requested_size = MAX_OF(total, (size_t)file->size + MIN_READ_SIZE);
        requested_size = MIN_OF(requested_size, MAX_CONTENT_SIZE + 1 - total);
        size_t size = 0;
        if (!input_stream_read(input, byte_buffer_reserve(bytes, requested_size), requested_size,
                               &size))
            return false;
        bytes->size += size;
        total += size;
        if (total > MAX_CONTENT_SIZE)
            return report_file_too_large(file);
        if (size < requested_size)
            return true;
    }
}

/* Clears `bytes` and reallocates if needed. Growing it would copy the old contents and use small
 * pages, which cause far more page faults. */
static void reset_buffer(byte_buffer *bytes, size_t min_capacity) {
    bytes->size = 0;
    if (min_capacity > bytes->capacity) {
        byte_buffer_free(bytes);
        bytes->capacity = min_capacity + min_capacity / GROWTH_DIVISOR;
        bytes->data = memory_allocate_random_access(bytes->capacity + BYTES_PADDING);
    }
}

static bool next_file(kernel *self, const batch **records) {
    whole_file_reader *reader = (whole_file_reader *)self;
    if (reader->files_read == reader->file_count)
        return true;
    const file_info *file = &reader->files[reader->files_read++];
    if (file->size > MAX_CONTENT_SIZE)
        return report_file_too_large(file);

    byte_buffer *bytes = &reader->bytes;
    reset_buffer(bytes, (size_t)file->size + MIN_READ_SIZE);
    input_stream *input = input_stream_open(file, 0, file->size, reader->encoding);
    bool read = input && append_contents(input, file, bytes);
    input_stream_close(input);
    if (!read || (!input_stream_is_binary_encoding(reader->encoding) &&
                  !file_signature_check_text(file->path, bytes->data, bytes->size)))
        return false;

    uint32_t size = (uint32_t)bytes->size, path_size = (uint32_t)strlen(file->path);
    byte_buffer_append(bytes, file->path, path_size);
    reader->contents = (slice){bytes->data, size};
    reader->path = (slice){bytes->data + size, path_size};
    *records = &reader->records;
    return true;
}

static void locate_file(kernel *self, uint32_t row, byte_buffer *location) {
    (void)row;
    whole_file_reader *reader = (whole_file_reader *)self;
    if (reader->files_read > 0)
        byte_buffer_format(location, "%s", reader->files[reader->files_read - 1].path);
}

static void destroy(kernel *self) {
    whole_file_reader *reader = (whole_file_reader *)self;
    for (uint32_t i = 0; i < reader->file_count; i++)
        free((char *)reader->files[i].path);
    free(reader->files);
    free(reader->encoding);
    byte_buffer_free(&reader->bytes);
    free(reader);
}

kernel *whole_file_reader_create(const file_split *splits, uint32_t count, const char *encoding) {
    static const kernel_methods methods = {
        .next = next_file,
        .locate = locate_file,
        .destroy = destroy,
    };
    whole_file_reader *reader = NEW(whole_file_reader);
    reader->base.methods = &methods;
    reader->files = memory_allocate_zeroed(count, sizeof *reader->files);
    reader->file_count = count;
    for (uint32_t i = 0; i < count; i++) {
        reader->files[i] = splits[i].file;
        reader->files[i].path = memory_format("%s", splits[i].file.path);
    }
    reader->encoding = encoding ? memory_format("%s", encoding) : nullptr;
    reader->records.count = 1;
    reader->records.width = 2;
    reader->records.columns[0] = (column){.type = COLUMN_STRINGS, .slices = &reader->path};
    reader->records.columns[1] = (column){.type = COLUMN_STRINGS, .slices = &reader->contents};
    return &reader->base;
}
