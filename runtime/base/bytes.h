/* Byte slices and growable byte buffers. */
#pragma once

#include "base/ffi.h"

/* The number of readable bytes past the end of a byte_buffer or a batch's slice, so that kernels
 * can load whole SIMD vectors. Their content is unspecified. */
enum {
    BYTES_PADDING = 64
};

/* A non-owning view of bytes. */
typedef struct slice {
    const char *data;
    uint32_t size;
} slice;

/* A growable byte array, padded once allocated. A zero-initialised buffer is empty. */
typedef struct byte_buffer {
    char *data;
    size_t size;
    size_t capacity;
} byte_buffer;

/* Ensures capacity for `extra` more bytes, and returns `data + size`. `data` may move. */
char *byte_buffer_reserve(byte_buffer *buffer, size_t extra);

void byte_buffer_append(byte_buffer *buffer, const void *data, size_t size);
void byte_buffer_format(byte_buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* Frees the bytes, and leaves the buffer empty. */
void byte_buffer_free(byte_buffer *buffer);
