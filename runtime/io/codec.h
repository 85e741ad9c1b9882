/* Streaming byte transformers: compressors, decompressors and text decoders. */
#pragma once

#include "base/prelude.h"

/* Maximum input or output size of one step, since some libraries use 32-bit sizes. */
constexpr int CODEC_MAX_STEP_SIZE = 1 << 30;

/* Input and output ranges. A step advances both past the bytes consumed and produced. */
typedef struct codec_buffers {
    const char *input;
    size_t input_size;
    char *output;
    size_t output_size;
    bool is_last; /* no more input follows `input` */
} codec_buffers;

/* The first member of each codec's own struct. */
typedef struct codec codec;
struct codec {
    /* Returns nullptr or an error message. A step that makes no progress needs more input. */
    const char *(*step)(codec *self, codec_buffers *buffers);
    void (*destroy)(codec *self);
    bool is_complete; /* the stream may end here, and all output has been produced */
};

void codec_buffers_advance(codec_buffers *buffers, size_t input_remaining, size_t output_remaining);

/* Consumes the zero bytes that block-oriented writers append to a complete stream. */
void codec_buffers_skip_padding(codec_buffers *buffers);

/* Decompressors accept any number of concatenated streams. */
codec *codec_create_gzip_decoder();
codec *codec_create_zstd_decoder();
codec *codec_create_bzip2_decoder();
codec *codec_create_xz_decoder();

codec *codec_create_gzip_encoder();
codec *codec_create_zstd_encoder();

/* Converts to UTF-8. A step needs an output capacity of CODEC_MAX_CHARACTER_SIZE bytes. Creation
 * fails if `encoding` is unknown. */
constexpr int CODEC_MAX_CHARACTER_SIZE = 16;
codec *codec_create_text_decoder(const char *encoding);
