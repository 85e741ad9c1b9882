/* Encodes and decodes single frames, for the file formats that contain them. */
#pragma once

#include "storage/column_codec.h"
#include "storage/frame.h"

#include <zstd.h>

constexpr int FRAME_RAGGED = 1;
constexpr int FRAME_COMPRESSED = 2;

/* The body follows, and then zeros up to FRAME_ALIGNMENT. */
typedef struct frame_header {
    uint64_t checksum;    /* of the rest of the frame */
    uint32_t stored_size; /* of the body as it is stored, and never 0 */
    uint32_t body_size;   /* of the body once it is decompressed */
    uint16_t count;
    uint8_t width;
    uint8_t flags;
    uint32_t zero;
} frame_header;

static_assert(sizeof(frame_header) == FRAME_HEADER_SIZE, "the header has no hidden padding");

static inline size_t frame_size(const frame_header *frame) {
    return sizeof *frame + frame_align(frame->stored_size);
}

/* Zero-initialized means no compression. */
typedef struct frame_encoder {
    int compression_level; /* the zstd level, or 0 for none */
    bool uses_backoff;     /* pauses compression after a frame shrinks by under a third */
    size_t backoff_bytes;
    ZSTD_CCtx *compressor;
    byte_buffer uncompressed;
} frame_encoder;

/* Appends one frame with as many records as fit, starting at row `first`. `frames->size` must be a
 * multiple of FRAME_ALIGNMENT. Returns the frame's header, or nullptr if a record is too large. */
const frame_header *frame_encode_next(frame_encoder *encoder, byte_buffer *frames,
                                      const batch *records, uint32_t first);

/* Appends a copy of a valid frame, compressed if that is smaller. Returns the copy's header. */
const frame_header *frame_compress(frame_encoder *encoder, byte_buffer *frames,
                                   const frame_header *frame);

void frame_encoder_free(frame_encoder *encoder);

/* Zero-initialize before the first use. */
typedef struct frame_decoder {
    batch records;
    ZSTD_DCtx *decompressor;
    byte_buffer body;
    byte_buffer items[BATCH_COLUMNS];
} frame_decoder;

/* Returns the frame at the start of the aligned bytes of `remaining`, and advances `remaining`.
 * Returns nullptr, with no error set, if the frame is truncated or its checksum is wrong. */
const frame_header *frame_read_next(slice *remaining);

/* Decodes a frame from frame_read_next, which must be followed by BYTES_PADDING. The records are
 * valid until the next call, and borrow the frame. Returns nullptr, with no error set, if the frame
 * is malformed. */
const batch *frame_decode(frame_decoder *decoder, const frame_header *frame);

/* Whether every packed value is well formed, and every record has a first value and no gap. Call
 * this before reading the values of a frame that this program did not write. */
bool frame_values_are_valid(const batch *records);

void frame_decoder_free(frame_decoder *decoder);
