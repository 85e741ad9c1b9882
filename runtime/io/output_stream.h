/* Writes a new file sequentially to any file system, with optional compression. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"

typedef enum output_compression {
    OUTPUT_UNCOMPRESSED,
    OUTPUT_GZIP,
    OUTPUT_ZSTD,
} output_compression;

typedef struct output_stream output_stream;

/* Fails if `path` is local and exists. */
NODISCARD output_stream *output_stream_create(const char *path, output_compression compression);

/* Returns the write buffer. Append to it, and call output_stream_flush after each batch. */
byte_buffer *output_stream_get_buffer(output_stream *output);

/* Writes the buffer to the file if it has reached the write size. */
NODISCARD bool output_stream_flush(output_stream *output);

/* Appends to the buffer and flushes. */
NODISCARD bool output_stream_write(output_stream *output, const void *data, size_t size);

/* Writes the buffered bytes and makes the file durable. A file system with a separate commit step
 * appends the data for that step to `commit_token`. */
NODISCARD bool output_stream_finish(output_stream *output, byte_buffer *commit_token);

/* Discards the file unless output_stream_finish succeeded. Accepts nullptr. */
void output_stream_destroy(output_stream *output);
