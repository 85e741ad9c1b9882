#include "base/bytes.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *byte_buffer_reserve(byte_buffer *buffer, size_t extra) {
    if (!buffer->data || extra > buffer->capacity - buffer->size) {
        buffer->capacity = MAX_OF(buffer->size + extra, buffer->capacity * 2);
        buffer->data = memory_resize(buffer->data, buffer->capacity + BYTES_PADDING);
    }
    return buffer->data + buffer->size;
}

void byte_buffer_append(byte_buffer *buffer, const void *data, size_t size) {
    char *end = byte_buffer_reserve(buffer, size);
    if (size)
        memcpy(end, data, size);
    buffer->size += size;
}

void byte_buffer_format(byte_buffer *buffer, const char *format, ...) {
    va_list size_arguments;
    va_list write_arguments;
    va_start(size_arguments, format);
    va_copy(write_arguments, size_arguments);
    size_t size = (size_t)vsnprintf(nullptr, 0, format, size_arguments);
    (void)vsnprintf(byte_buffer_reserve(buffer, size), size + 1, format, write_arguments);
    buffer->size += size;
    va_end(write_arguments);
    va_end(size_arguments);
}

void byte_buffer_free(byte_buffer *buffer) {
    free(buffer->data);
    *buffer = (byte_buffer){};
}
