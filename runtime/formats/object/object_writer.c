/* The kernel that writes object files. */
#include "formats/object/object_format.h"

#include "base/memory.h"
#include "vector/batch_buffer.h"

#include <stdlib.h>
#include <string.h>

typedef struct object_writer {
    kernel base;
    output_stream *output;
    batch_buffer pending; /* small batches, coalesced for better compression */
    frame_encoder encoder;
    byte_buffer frame;
    object_trailer trailer;
} object_writer;

static bool write_records(object_writer *self, const batch *records) {
    for (uint32_t row = 0; row < records->count;) {
        self->frame.size = 0;
        const frame_header *frame = frame_encode_next(&self->encoder, &self->frame, records, row);
        if (!frame || !output_stream_write(self->output, frame, frame_size(frame)))
            return false;
        self->trailer.checksum = checksum_chain(self->trailer.checksum, frame->checksum);
        self->trailer.record_count += frame->count;
        row += frame->count;
    }
    return true;
}

static bool write_pending(object_writer *self) {
    bool written = write_records(self, &self->pending.rows);
    batch_buffer_clear(&self->pending);
    return written;
}

static bool has_min_frame_rows(const batch *records) {
    return records->count >= BATCH_ROWS / 2;
}

static bool add_batch(kernel *base, uint32_t input, const batch *records) {
    (void)input;
    object_writer *self = (object_writer *)base;
    if (has_min_frame_rows(records))
        return write_pending(self) && write_records(self, records);
    batch_buffer_append(&self->pending, records);
    if (has_min_frame_rows(&self->pending.rows) ||
        batch_buffer_bytes(&self->pending) >= FRAME_TARGET_SIZE)
        return write_pending(self);
    return true;
}

static bool finish_file(kernel *base) {
    object_writer *self = (object_writer *)base;
    return write_pending(self) &&
           output_stream_write(self->output, &self->trailer, sizeof self->trailer);
}

static void destroy(kernel *base) {
    object_writer *self = (object_writer *)base;
    batch_buffer_free(&self->pending);
    frame_encoder_free(&self->encoder);
    byte_buffer_free(&self->frame);
    free(self);
}

kernel *object_writer_create(output_stream *output, uint32_t partition, uint32_t hash_partitions) {
    static const kernel_methods methods = {
        .add = add_batch, .finish = finish_file, .destroy = destroy};
    object_header header = {.version = OBJECT_VERSION,
                            .partition_info = {partition, hash_partitions}};
    memcpy(header.magic, OBJECT_MAGIC, sizeof header.magic);
    header.checksum = object_header_compute_checksum(&header);
    byte_buffer_append(output_stream_get_buffer(output), &header, sizeof header);

    object_writer *self = NEW(object_writer);
    self->base.methods = &methods;
    self->output = output;
    self->encoder.compression_level = OBJECT_COMPRESSION_LEVEL;
    self->trailer.checksum = header.checksum;
    return &self->base;
}
