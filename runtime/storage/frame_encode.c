/* Splits batches into frames, and encodes and compresses them. */
#include "storage/frame_codec.h"

#include "base/error.h"
#include "storage/checksum.h"
#include "vector/batch_buffer.h"

#include <string.h>

constexpr int MIN_COMPRESSED_BODY_SIZE = 256; /* a smaller body is not worth a zstd call */
constexpr int BACKOFF_RATIO = 31; /* uncompressed bytes per byte that compressed poorly */

/* Returns the unencoded size of the values in `count` rows, starting at `first`. */
static size_t measure_values(const batch *records, uint32_t first, uint32_t count) {
    size_t total = (size_t)count * records->width * sizeof(double);
    for (uint32_t index = 0; index < records->width; index++) {
        const column *values = &records->columns[index];
        if (values->type == COLUMN_NUMBERS)
            continue;
        for (uint32_t row = first; row < first + count; row++)
            total += values->slices[row].size;
    }
    return total;
}

static uint32_t count_fitting_rows(const batch *records, uint32_t first) {
    uint32_t count = MIN_OF(records->count - first, (uint32_t)BATCH_ROWS);
    while (count > 1) {
        size_t size = measure_values(records, first, count);
        if (size <= FRAME_TARGET_SIZE)
            break;
        /* Split evenly, so that the last frame is not tiny. */
        uint32_t frame_count = (uint32_t)(size / FRAME_TARGET_SIZE) + 1;
        count = (count + frame_count - 1) / frame_count;
    }
    return count;
}

/* Writes the header, padding and checksum of the frame at `start`, which ends `frames`. */
static const frame_header *finish_frame(byte_buffer *frames, size_t start, frame_header header) {
    header.stored_size = (uint32_t)(frames->size - start - sizeof header);
    memset(byte_buffer_reserve(frames, FRAME_ALIGNMENT), 0, FRAME_ALIGNMENT);
    frames->size = start + frame_size(&header);

    frame_header *frame = (frame_header *)(frames->data + start);
    *frame = header;
    frame->checksum =
        checksum_compute(&frame->stored_size, frame_size(frame) - sizeof frame->checksum);
    return frame;
}

static const frame_header *encode_uncompressed(byte_buffer *frames, const batch *records) {
    size_t start = frames->size;
    frame_header header = {
        .count = (uint16_t)records->count,
        .width = (uint8_t)records->width,
        .flags = records->ragged ? FRAME_RAGGED : 0,
    };
    byte_buffer_append(frames, &header, sizeof header);
    for (uint32_t index = 0; index < records->width; index++)
        column_encode(frames, &records->columns[index], records->count);
    header.body_size = (uint32_t)(frames->size - start - sizeof header);
    return finish_frame(frames, start, header);
}

const frame_header *frame_encode_next(frame_encoder *encoder, byte_buffer *frames,
                                      const batch *records, uint32_t first) {
    size_t size = measure_values(records, first, 1);
    if (size > FRAME_MAX_SIZE - FRAME_TARGET_SIZE) {
        error_set(ERROR_INPUT, "a record of %zu MB is over the limit of %d MB; split it up",
                  size >> 20, (FRAME_MAX_SIZE - FRAME_TARGET_SIZE) >> 20);
        return nullptr;
    }
    batch chunk;
    batch_view_rows(&chunk, records, first, count_fitting_rows(records, first));
    if (!encoder->compression_level || encoder->backoff_bytes > 0) {
        const frame_header *uncompressed = encode_uncompressed(frames, &chunk);
        encoder->backoff_bytes -= MIN_OF(encoder->backoff_bytes, uncompressed->body_size);
        return uncompressed;
    }
    encoder->uncompressed.size = 0;
    const frame_header *frame =
        frame_compress(encoder, frames, encode_uncompressed(&encoder->uncompressed, &chunk));
    if (encoder->uses_backoff && frame->stored_size > frame->body_size / 3 * 2)
        encoder->backoff_bytes = (size_t)frame->body_size * BACKOFF_RATIO;
    return frame;
}

/* Returns the size of the compressed body, or 0 if it would save less than a sixteenth. */
static size_t compress_body(frame_encoder *encoder, char *destination, const frame_header *frame) {
    if ((frame->flags & FRAME_COMPRESSED) || frame->body_size < MIN_COMPRESSED_BODY_SIZE)
        return 0;
    if (!encoder->compressor)
        encoder->compressor = ZSTD_createCCtx();
    if (!encoder->compressor)
        return 0;
    size_t size = ZSTD_compressCCtx(encoder->compressor, destination,
                                    frame->body_size - frame->body_size / 16, frame + 1,
                                    frame->body_size, encoder->compression_level);
    return ZSTD_isError(size) ? 0 : size;
}

const frame_header *frame_compress(frame_encoder *encoder, byte_buffer *frames,
                                   const frame_header *frame) {
    size_t start = frames->size;
    char *destination = byte_buffer_reserve(frames, frame_size(frame));
    size_t size = compress_body(encoder, destination + sizeof *frame, frame);
    if (size == 0) {
        byte_buffer_append(frames, frame, frame_size(frame));
        return (const frame_header *)destination;
    }
    frame_header header = *frame;
    header.flags |= FRAME_COMPRESSED;
    frames->size += sizeof header + size;
    return finish_frame(frames, start, header);
}

void frame_encoder_free(frame_encoder *encoder) {
    ZSTD_freeCCtx(encoder->compressor);
    encoder->compressor = nullptr;
    byte_buffer_free(&encoder->uncompressed);
}

bool frame_encode(byte_buffer *frames, const batch *records) {
    frame_encoder uncompressed = {};
    for (uint32_t row = 0; row < records->count;) {
        const frame_header *frame = frame_encode_next(&uncompressed, frames, records, row);
        if (!frame)
            return false;
        row += frame->count;
    }
    return true;
}
