/* The zstd decoder and encoder. */
#include "base/error.h"
#include "base/memory.h"
#include "io/codec.h"

#include <stdlib.h>
#include <zstd.h>

typedef struct zstd_codec {
    codec base;
    ZSTD_DCtx *decoder; /* exactly one of `decoder` and `encoder` is set */
    ZSTD_CCtx *encoder;
} zstd_codec;

static const char *run_step(codec *self, codec_buffers *buffers) {
    zstd_codec *zstd = (zstd_codec *)self;
    if (self->is_complete && buffers->input_size == 0)
        return nullptr;
    ZSTD_inBuffer input = {buffers->input, buffers->input_size, 0};
    ZSTD_outBuffer output = {buffers->output, buffers->output_size, 0};
    size_t remaining = zstd->decoder
                           ? ZSTD_decompressStream(zstd->decoder, &output, &input)
                           : ZSTD_compressStream2(zstd->encoder, &output, &input,
                                                  buffers->is_last ? ZSTD_e_end : ZSTD_e_continue);
    codec_buffers_advance(buffers, input.size - input.pos, output.size - output.pos);
    self->is_complete = remaining == 0 && (zstd->decoder || buffers->is_last);
    return ZSTD_isError(remaining) ? ZSTD_getErrorName(remaining) : nullptr;
}

static void destroy(codec *self) {
    zstd_codec *zstd = (zstd_codec *)self;
    ZSTD_freeDCtx(zstd->decoder);
    ZSTD_freeCCtx(zstd->encoder);
    free(zstd);
}

static codec *create_codec(ZSTD_DCtx *decoder, ZSTD_CCtx *encoder) {
    if (!decoder && !encoder) {
        error_set(ERROR_MEMORY, "out of memory for zstd");
        return nullptr;
    }
    zstd_codec *zstd = NEW(zstd_codec);
    *zstd = (zstd_codec){{.step = run_step, .destroy = destroy}, decoder, encoder};
    return &zstd->base;
}

codec *codec_create_zstd_decoder() {
    ZSTD_DCtx *decoder = ZSTD_createDCtx();
    if (decoder) /* The default limit rejects the windows of `zstd --long=28` and above. */
        ZSTD_DCtx_setParameter(decoder, ZSTD_d_windowLogMax,
                               ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return create_codec(decoder, nullptr);
}

codec *codec_create_zstd_encoder() {
    ZSTD_CCtx *encoder = ZSTD_createCCtx();
    if (encoder)
        ZSTD_CCtx_setParameter(encoder, ZSTD_c_checksumFlag, 1);
    return create_codec(nullptr, encoder);
}
