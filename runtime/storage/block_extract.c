#include "storage/block_extract.h"

#include "base/memory.h"
#include "storage/block_input.h"

#include <stdlib.h>

/* Consecutive frames are similar, so an incompressible frame disables compression for this many. */
constexpr int COMPRESSION_BACKOFF_FRAMES = 15;

struct block_extractor {
    block_input input;
    frame_encoder encoder;
    uint32_t frames_to_skip;
};

block_extractor *block_extractor_create() {
    block_extractor *self = NEW(block_extractor);
    self->encoder.compression_level = BLOCK_COMPRESSION_LEVEL;
    return self;
}

void block_extractor_destroy(block_extractor *self) {
    block_input_free(&self->input);
    frame_encoder_free(&self->encoder);
    free(self);
}

static void copy_frame(block_extractor *self, const frame_header *frame, byte_buffer *frames) {
    if (self->frames_to_skip > 0) {
        self->frames_to_skip--;
        byte_buffer_append(frames, frame, frame_size(frame));
    } else if (!(frame_compress(&self->encoder, frames, frame)->flags & FRAME_COMPRESSED)) {
        self->frames_to_skip = COMPRESSION_BACKOFF_FRAMES;
    }
}

/* Stops only at an extent boundary, since a cursor cannot point inside an extent. */
static bool copy_frames(block_extractor *self, block_cursor *cursor, size_t size,
                        byte_buffer *frames) {
    block_input *input = &self->input;
    input->next_extent = cursor->next_extent;
    input->bytes_read = 0;
    const frame_header *frame = nullptr;
    do {
        if (!block_input_next_frame(input, &frame))
            return false;
        if (frame)
            copy_frame(self, frame, frames);
    } while (frame && (input->bytes_read < size || input->frames.size > 0));
    cursor->next_extent = input->next_extent;
    cursor->bytes_read += input->bytes_read;
    cursor->at_end = input->next_extent == input->extents.size / sizeof(block_extent);
    return true;
}

bool block_extract(block_extractor *self, uint64_t block, const char *path, block_cursor *cursor,
                   size_t size, byte_buffer *frames) {
    bool copied =
        block_input_open(&self->input, block, path) &&
        block_input_select_buckets(&self->input, cursor->first_bucket, cursor->end_bucket) &&
        copy_frames(self, cursor, size, frames);
    block_input_close(&self->input);
    return copied;
}
