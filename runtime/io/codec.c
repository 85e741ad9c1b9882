/* Decode-only codecs: bzip2, xz and text encodings. */
#include "io/codec.h"

#include "base/error.h"
#include "base/memory.h"

#include <bzlib.h>
#include <errno.h>
#include <iconv.h>
#include <lzma.h>
#include <stdlib.h>

void codec_buffers_advance(codec_buffers *buffers, size_t input_remaining,
                           size_t output_remaining) {
    buffers->input += buffers->input_size - input_remaining;
    buffers->input_size = input_remaining;
    buffers->output += buffers->output_size - output_remaining;
    buffers->output_size = output_remaining;
}

void codec_buffers_skip_padding(codec_buffers *buffers) {
    while (buffers->input_size > 0 && *buffers->input == 0)
        codec_buffers_advance(buffers, buffers->input_size - 1, buffers->output_size);
}

typedef struct bzip2_decoder {
    codec base;
    bz_stream stream; /* stream.state is nullptr between streams */
} bzip2_decoder;

static const char *decode_bzip2(codec *self, codec_buffers *buffers) {
    bz_stream *stream = &((bzip2_decoder *)self)->stream;
    if (self->is_complete)
        codec_buffers_skip_padding(buffers);
    if (!stream->state && buffers->input_size == 0)
        return nullptr;
    if (!stream->state && BZ2_bzDecompressInit(stream, 0, 0) != BZ_OK)
        return "out of memory";
    stream->next_in = (char *)buffers->input;
    stream->avail_in = (unsigned)buffers->input_size;
    stream->next_out = buffers->output;
    stream->avail_out = (unsigned)buffers->output_size;
    int status = BZ2_bzDecompress(stream);
    codec_buffers_advance(buffers, stream->avail_in, stream->avail_out);
    self->is_complete = status == BZ_STREAM_END;
    if (self->is_complete)
        BZ2_bzDecompressEnd(stream);
    return status < 0 ? "it is damaged, or not bzip2 data" : nullptr;
}

static void destroy_bzip2(codec *self) {
    BZ2_bzDecompressEnd(&((bzip2_decoder *)self)->stream);
    free(self);
}

codec *codec_create_bzip2_decoder() {
    bzip2_decoder *decoder = NEW(bzip2_decoder);
    decoder->base = (codec){.step = decode_bzip2, .destroy = destroy_bzip2};
    return &decoder->base;
}

typedef struct xz_decoder {
    codec base;
    lzma_stream stream;
} xz_decoder;

static const char *decode_xz(codec *self, codec_buffers *buffers) {
    if (self->is_complete)
        return nullptr;
    lzma_stream *stream = &((xz_decoder *)self)->stream;
    stream->next_in = (const uint8_t *)buffers->input;
    stream->avail_in = buffers->input_size;
    stream->next_out = (uint8_t *)buffers->output;
    stream->avail_out = buffers->output_size;
    lzma_ret status = lzma_code(stream, buffers->is_last ? LZMA_FINISH : LZMA_RUN);
    codec_buffers_advance(buffers, stream->avail_in, stream->avail_out);
    self->is_complete = status == LZMA_STREAM_END;
    if (status == LZMA_OK || status == LZMA_STREAM_END || status == LZMA_BUF_ERROR)
        return nullptr;
    return status == LZMA_MEM_ERROR ? "out of memory" : "it is damaged, or not xz data";
}

static void destroy_xz(codec *self) {
    lzma_end(&((xz_decoder *)self)->stream);
    free(self);
}

codec *codec_create_xz_decoder() {
    xz_decoder *decoder = NEW(xz_decoder);
    decoder->base = (codec){.step = decode_xz, .destroy = destroy_xz};
    if (lzma_stream_decoder(&decoder->stream, UINT64_MAX, LZMA_CONCATENATED) == LZMA_OK)
        return &decoder->base;
    destroy_xz(&decoder->base);
    error_set(ERROR_MEMORY, "out of memory for xz");
    return nullptr;
}

typedef struct text_decoder {
    codec base;
    iconv_t converter;
} text_decoder;

static const char *decode_text(codec *self, codec_buffers *buffers) {
    iconv_t converter = ((text_decoder *)self)->converter;
    /* A null input flushes the character that iconv buffered in case a combining accent followed.
     */
    char **input =
        buffers->is_last && buffers->input_size == 0 ? nullptr : (char **)&buffers->input;
    size_t status =
        iconv(converter, input, &buffers->input_size, &buffers->output, &buffers->output_size);
    if (status == (size_t)-1 && errno == EILSEQ)
        return "it has bytes that are not valid in the given encoding";
    return nullptr;
}

static void destroy_text(codec *self) {
    iconv_close(((text_decoder *)self)->converter);
    free(self);
}

codec *codec_create_text_decoder(const char *encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        error_set(ERROR_INPUT, "unknown encoding '%s'; `iconv --list` shows the names", encoding);
        return nullptr;
    }
    text_decoder *decoder = NEW(text_decoder);
    *decoder = (text_decoder){{decode_text, destroy_text, true}, converter};
    return &decoder->base;
}
