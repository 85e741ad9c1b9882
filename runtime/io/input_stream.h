/* Reads a file from any file system as a stream: decompressed if its name ends in .gz, .zst, .bz2
 * or .xz, and converted to UTF-8 if an encoding is given. */
#pragma once

#include "base/ffi.h"

/* A file's identity at listing time. Reads fail once its size or version differs. */
typedef struct file_info {
    const char *path;
    uint64_t size;
    uint64_t version;
} file_info;

typedef struct input_stream input_stream;

/* Returns true for "binary", the encoding that converts nothing. Accepts nullptr. */
bool input_stream_is_binary_encoding(const char *encoding);

/* Returns true if the stream needs no decoding, so that reading can start at any offset. */
bool input_stream_is_splittable(const char *path, const char *encoding);

/* Fails if iconv does not support `encoding`. */
bool input_stream_check_encoding(const char *encoding);

/* `start` and `expected_end` are byte offsets, ignored unless the file is splittable.
 * `expected_end` is a prefetch hint for remote stores; reads may pass it. `encoding` is an iconv
 * name or nullptr. The stream retains none of the pointers. */
NODISCARD input_stream *input_stream_open(const file_info *file, uint64_t start,
                                          uint64_t expected_end, const char *encoding);

/* Reads `capacity` bytes, and fewer only at the end of the file. */
NODISCARD bool input_stream_read(input_stream *input, void *destination, size_t capacity,
                                 size_t *size);

/* Accepts nullptr. */
void input_stream_close(input_stream *input);
