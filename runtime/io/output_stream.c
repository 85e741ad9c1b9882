#include "io/output_stream.h"

#include "base/error.h"
#include "base/memory.h"
#include "io/codec.h"
#include "io/file_system.h"

#include <stdlib.h>
#include <string.h>

constexpr int WRITE_SIZE = 128 << 10;

struct output_stream {
    file_sink *sink;
    codec *compressor; /* or nullptr */
    byte_buffer pending;
    byte_buffer compressed;
};

output_stream *output_stream_create(const char *path, output_compression compression) {
    output_stream *output = NEW(output_stream);
    if (compression != OUTPUT_UNCOMPRESSED)
        output->compressor =
            compression == OUTPUT_GZIP ? codec_create_gzip_encoder() : codec_create_zstd_encoder();
    if (compression == OUTPUT_UNCOMPRESSED || output->compressor)
        output->sink = file_system_find(path)->create(path);
    if (output->sink)
        return output;
    output_stream_destroy(output);
    return nullptr;
}

byte_buffer *output_stream_get_buffer(output_stream *output) {
    return &output->pending;
}

static bool compress(output_stream *output, const char *data, size_t size, bool is_last) {
    char *destination = byte_buffer_reserve(&output->compressed, WRITE_SIZE);
    codec_buffers buffers = {.input = data, .input_size = size, .is_last = is_last};
    while (is_last ? !output->compressor->is_complete : buffers.input_size > 0) {
        buffers.output = destination;
        buffers.output_size = WRITE_SIZE;
        const char *error_message = output->compressor->step(output->compressor, &buffers);
        if (error_message)
            return error_set(ERROR_IO, "cannot compress: %s", error_message);
        if (!output->sink->write(output->sink, destination, WRITE_SIZE - buffers.output_size))
            return false;
    }
    return true;
}

/* Compresses fixed-size chunks, so that the output does not depend on batch boundaries. */
static bool compress_pending(output_stream *output, bool is_last) {
    byte_buffer *pending = &output->pending;
    byte_buffer_reserve(pending, 0);
    size_t consumed_size = 0;
    for (; pending->size - consumed_size >= WRITE_SIZE; consumed_size += WRITE_SIZE) {
        if (!compress(output, pending->data + consumed_size, WRITE_SIZE, false))
            return false;
    }
    pending->size -= consumed_size;
    memmove(pending->data, pending->data + consumed_size, pending->size);
    return !is_last || compress(output, pending->data, pending->size, true);
}

static bool write_pending(output_stream *output, bool is_last) {
    if (output->compressor)
        return compress_pending(output, is_last);
    size_t size = output->pending.size;
    output->pending.size = 0;
    return size == 0 || output->sink->write(output->sink, output->pending.data, size);
}

bool output_stream_flush(output_stream *output) {
    return output->pending.size < WRITE_SIZE || write_pending(output, false);
}

bool output_stream_write(output_stream *output, const void *data, size_t size) {
    byte_buffer_append(&output->pending, data, size);
    return output_stream_flush(output);
}

bool output_stream_finish(output_stream *output, byte_buffer *commit_token) {
    return write_pending(output, true) && output->sink->finish(output->sink, commit_token);
}

void output_stream_destroy(output_stream *output) {
    if (!output)
        return;
    if (output->sink)
        output->sink->destroy(output->sink);
    if (output->compressor)
        output->compressor->destroy(output->compressor);
    byte_buffer_free(&output->pending);
    byte_buffer_free(&output->compressed);
    free(output);
}
