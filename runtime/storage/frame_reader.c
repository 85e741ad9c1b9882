/* The kernel that reads frames from memory. */
#include "storage/frame_codec.h"

#include "base/error.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

typedef struct frame_reader {
    kernel base;
    const char *remaining;
    size_t remaining_size;
    byte_buffer copy;
    frame_decoder decoder;
} frame_reader;

/* Consumes the next frame's bytes, copying them only if they lack alignment or padding. */
static slice consume_frame_bytes(frame_reader *self) {
    frame_header header = {};
    memcpy(&header, self->remaining, MIN_OF(sizeof header, self->remaining_size));
    size_t size = MIN_OF(frame_size(&header), self->remaining_size);
    const char *bytes = self->remaining;
    self->remaining += size;
    self->remaining_size -= size;

    if ((uintptr_t)bytes % FRAME_ALIGNMENT != 0 || self->remaining_size < BYTES_PADDING)
        bytes = memcpy(byte_buffer_reserve(&self->copy, size), bytes, size);
    return (slice){bytes, (uint32_t)size};
}

static bool read_next(kernel *base, const batch **records) {
    frame_reader *self = (frame_reader *)base;
    if (self->remaining_size == 0)
        return true;
    slice bytes = consume_frame_bytes(self);
    const frame_header *frame = frame_read_next(&bytes);
    *records = frame ? frame_decode(&self->decoder, frame) : nullptr;
    return *records || error_set(ERROR_IO, "the records in a message are damaged");
}

static void destroy(kernel *base) {
    frame_reader *self = (frame_reader *)base;
    byte_buffer_free(&self->copy);
    frame_decoder_free(&self->decoder);
    free(self);
}

kernel *frame_reader_create(const char *frames, size_t size) {
    static const kernel_methods methods = {.next = read_next, .destroy = destroy};
    frame_reader *self = NEW(frame_reader);
    self->base.methods = &methods;
    self->remaining = frames;
    self->remaining_size = size;
    return &self->base;
}
