/* A buffered reader over the file splits of one partition, for text formats.
 *
 * A split owns the records that start within it, so a format reads past the split's end to finish
 * its last record:
 *
 *   while split_reader_open_next finds a split:
 *       split_reader_skip_partial_line
 *       until the next record starts at or after `limit`, or the file ends:
 *           parse the complete records in `data`, then split_reader_refill past them
 *
 * Offsets count bytes of the decoded stream: see input_stream.h. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"
#include "io/input_stream.h"

/* Maximum size in bytes of one line or row. */
enum {
    SPLIT_READER_MAX_RECORD_SIZE = 256 << 20
};

/* A byte range of a file. It must be the whole file unless input_stream_is_splittable. */
typedef struct file_split {
    file_info file;
    uint64_t start;
    uint64_t end;
} file_split;

/* The fields are read-only outside this module. */
typedef struct split_reader {
    const char *data; /* padded, data[size] is 0; valid until the next read or seek */
    size_t size;
    uint64_t offset; /* of data[0] */
    uint64_t limit;  /* records from this offset on belong to the next split; or UINT64_MAX */
    bool at_end;     /* the file ends at data[size] */
    const file_split *split;
    char byte_before_split; /* or zero */
    uint32_t split_index;   /* in the list given to split_reader_create */
} split_reader;

/* Copies its arguments. `encoding` may be nullptr. */
NODISCARD split_reader *split_reader_create(const file_split *splits, uint32_t count,
                                            const char *encoding);

/* Opens the next split and fills the buffer from its start; `*found` is false if none is left.
 * Skips a UTF-8 byte-order mark at the start of a file. */
NODISCARD bool split_reader_open_next(split_reader *reader, bool *found);

/* Call directly after split_reader_open_next. Moves to the first line that starts in the split, or
 * to `limit` or beyond if there is none. Lines end in LF, CRLF or CR. */
NODISCARD bool split_reader_skip_partial_line(split_reader *reader);

/* Discards the first `consumed_size` bytes and, unless `at_end`, appends more data. The buffer
 * grows as needed. Fails if the unconsumed bytes exceed SPLIT_READER_MAX_RECORD_SIZE. */
NODISCARD bool split_reader_refill(split_reader *reader, size_t consumed_size);

/* Discards the first `size` bytes without reading. */
void split_reader_consume(split_reader *reader, size_t size);

/* Lets the current split run to the end of its file. */
void split_reader_remove_limit(split_reader *reader);

/* Refills the buffer from `offset` in the current file. `offset` must be 0 unless the file is
 * splittable. */
NODISCARD bool split_reader_seek(split_reader *reader, uint64_t offset);

/* Appends a location such as "a.csv, line 12" for `offset` in the current file, and returns the
 * offset of that line. Rereads the file; the buffer and the last error are unchanged. */
uint64_t split_reader_format_location(const split_reader *reader, uint64_t offset,
                                      byte_buffer *location);

/* Sets an ERROR_INPUT prefixed with the location of `offset`, and returns false. */
bool split_reader_set_error(const split_reader *reader, uint64_t offset, const char *format, ...)
    PRINTF_LIKE(3);

/* Accepts nullptr. */
void split_reader_destroy(split_reader *reader);

/* Sets the process-wide read size; 0 restores the default. Tests use small sizes so that records
 * cross buffer boundaries. */
void split_reader_set_read_size(size_t size);
