/* The gzip decoder and encoder, on ISA-L. */
#include "base/memory.h"
#include "io/codec.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

static void destroy(codec *self) {
    free(self);
}

typedef struct gzip_decoder {
    codec base;
    struct inflate_state state;
    /* isal_inflate can parse headers, but loses the state of a header that spans two calls. */
    struct isal_gzip_header header;
    bool in_header;
} gzip_decoder;

static void start_member(gzip_decoder *decoder) {
    isal_inflate_reset(&decoder->state);
    decoder->state.crc_flag = ISAL_GZIP_NO_HDR_VER;
    decoder->header = (struct isal_gzip_header){};
    decoder->in_header = true;
    decoder->base.is_complete = false;
}

static const char *inflate_member(gzip_decoder *decoder) {
    if (decoder->in_header) {
        int status = isal_read_gzip_header(&decoder->state, &decoder->header);
        if (status == ISAL_END_INPUT)
            return nullptr;
        if (status != ISAL_DECOMP_OK)
            return "it is not gzip data";
        decoder->in_header = false;
    }
    if (isal_inflate(&decoder->state) < 0)
        return "its gzip data is damaged";
    decoder->base.is_complete = decoder->state.block_state == ISAL_BLOCK_FINISH;
    return nullptr;
}

static const char *decode(codec *self, codec_buffers *buffers) {
    gzip_decoder *decoder = (gzip_decoder *)self;
    if (self->is_complete) {
        codec_buffers_skip_padding(buffers);
        if (buffers->input_size == 0)
            return nullptr;
        start_member(decoder);
    }
    struct inflate_state *state = &decoder->state;
    state->next_in = (uint8_t *)buffers->input;
    state->avail_in = (uint32_t)buffers->input_size;
    state->next_out = (uint8_t *)buffers->output;
    state->avail_out = (uint32_t)buffers->output_size;
    const char *error_message = inflate_member(decoder);
    codec_buffers_advance(buffers, state->avail_in, state->avail_out);
    return error_message;
}

codec *codec_create_gzip_decoder() {
    gzip_decoder *decoder = NEW(gzip_decoder);
    decoder->base = (codec){.step = decode, .destroy = destroy};
    isal_inflate_init(&decoder->state);
    start_member(decoder);
    return &decoder->base;
}

typedef struct gzip_encoder {
    codec base;
    struct isal_zstream stream;
    uint8_t workspace[ISAL_DEF_LVL2_DEFAULT];
} gzip_encoder;

static const char *encode(codec *self, codec_buffers *buffers) {
    struct isal_zstream *stream = &((gzip_encoder *)self)->stream;
    stream->next_in = (uint8_t *)buffers->input;
    stream->avail_in = (uint32_t)buffers->input_size;
    stream->next_out = (uint8_t *)buffers->output;
    stream->avail_out = (uint32_t)buffers->output_size;
    stream->end_of_stream = buffers->is_last;
    int status = isal_deflate(stream);
    codec_buffers_advance(buffers, stream->avail_in, stream->avail_out);
    self->is_complete = stream->internal_state.state == ZSTATE_END;
    return status == COMP_OK ? nullptr : "gzip compression failed";
}

codec *codec_create_gzip_encoder() {
    gzip_encoder *encoder = NEW(gzip_encoder);
    encoder->base = (codec){.step = encode, .destroy = destroy};
    isal_deflate_init(&encoder->stream);
    encoder->stream.gzip_flag = IGZIP_GZIP;
    encoder->stream.level = 2;
    encoder->stream.level_buf = encoder->workspace;
    encoder->stream.level_buf_size = sizeof encoder->workspace;
    return &encoder->base;
}
