/* Verifies, decompresses and decodes frames. */
#include "storage/frame_codec.h"

#include "storage/checksum.h"
#include "variant/packed.h"

const frame_header *frame_read_next(slice *remaining) {
    const frame_header *frame = (const frame_header *)remaining->data;
    if (remaining->size < sizeof *frame || frame_size(frame) > remaining->size)
        return nullptr;
    size_t size = frame_size(frame);
    if (frame->checksum != checksum_compute(&frame->stored_size, size - sizeof frame->checksum))
        return nullptr;
    remaining->data += size;
    remaining->size -= (uint32_t)size;
    return frame;
}

static bool is_valid_header(const frame_header *frame) {
    return frame->count >= 1 && frame->count <= BATCH_ROWS && frame->width >= 1 &&
           frame->width <= BATCH_COLUMNS && frame->body_size <= FRAME_MAX_SIZE &&
           (frame->flags & ~(FRAME_RAGGED | FRAME_COMPRESSED)) == 0;
}

/* Returns `body_size` bytes, or nullptr. */
static const char *read_body(frame_decoder *decoder, const frame_header *frame) {
    const char *stored = (const char *)(frame + 1);
    if (!(frame->flags & FRAME_COMPRESSED))
        return frame->stored_size == frame->body_size ? stored : nullptr;

    if (!decoder->decompressor)
        decoder->decompressor = ZSTD_createDCtx();
    if (!decoder->decompressor ||
        ZSTD_getFrameContentSize(stored, frame->stored_size) != frame->body_size)
        return nullptr;
    char *body = byte_buffer_reserve(&decoder->body, frame->body_size);
    size_t size = ZSTD_decompressDCtx(decoder->decompressor, body, frame->body_size, stored,
                                      frame->stored_size);
    return size == frame->body_size ? body : nullptr;
}

const batch *frame_decode(frame_decoder *decoder, const frame_header *frame) {
    if (!is_valid_header(frame))
        return nullptr;
    slice remaining = {read_body(decoder, frame), frame->body_size};
    if (!remaining.data)
        return nullptr;

    batch *records = &decoder->records;
    records->count = frame->count;
    records->width = frame->width;
    records->ragged = frame->flags & FRAME_RAGGED;
    for (uint32_t index = 0; index < records->width; index++) {
        if (!column_decode(&remaining, records->count, &decoder->items[index],
                           &records->columns[index]))
            return nullptr;
    }
    return remaining.size == 0 ? records : nullptr;
}

static bool is_bare_tag(const column *values, uint32_t row, packed_tag tag) {
    return values->type == COLUMN_PACKED && values->slices[row].size == 1 &&
           values->slices[row].data[0] == (char)tag;
}

static bool is_one_value(slice bytes) {
    return bytes.size > 0 && packed_validate(bytes.data, bytes.size) == bytes.size;
}

static bool is_valid_record(const batch *records, uint32_t row) {
    uint32_t width = records->width;
    while (records->ragged && width > 1 &&
           is_bare_tag(&records->columns[width - 1], row, PACKED_ABSENT))
        width--;
    for (uint32_t index = 0; index < width; index++) {
        const column *values = &records->columns[index];
        if (values->type != COLUMN_PACKED)
            continue;
        if (is_bare_tag(values, row, PACKED_ABSENT) || !is_one_value(values->slices[row]))
            return false;
    }
    return !is_bare_tag(&records->columns[0], row, PACKED_NIL);
}

bool frame_values_are_valid(const batch *records) {
    bool has_packed = false;
    for (uint32_t index = 0; index < records->width; index++)
        has_packed |= records->columns[index].type == COLUMN_PACKED;
    for (uint32_t row = 0; has_packed && row < records->count; row++) {
        if (!is_valid_record(records, row))
            return false;
    }
    return true;
}

void frame_decoder_free(frame_decoder *decoder) {
    ZSTD_freeDCtx(decoder->decompressor);
    decoder->decompressor = nullptr;
    byte_buffer_free(&decoder->body);
    for (uint32_t index = 0; index < BATCH_COLUMNS; index++)
        byte_buffer_free(&decoder->items[index]);
}
