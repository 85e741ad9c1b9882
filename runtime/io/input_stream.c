/* An input stream is a stack: the file system's stream, an optional decompressor, then an optional
 * text decoder. Each layer owns the layer below. */
#include "io/input_stream.h"

#include "base/error.h"
#include "base/memory.h"
#include "io/codec.h"
#include "io/file_signatures.h"
#include "io/file_system.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

constexpr int ENCODED_CAPACITY = 128 << 10;

typedef struct decoded_input {
    input_stream base;
    input_stream *source;
    codec *codec;
    char *path;
    codec_buffers buffers; /* flow.input points into `encoded` */
    bool ended;
    bool must_check_signature; /* text decoding would alter a binary format's signature */
    size_t overflow_size;
    char overflow[CODEC_MAX_CHARACTER_SIZE]; /* decoded bytes that did not fit the last read */
    char encoded[ENCODED_CAPACITY];
} decoded_input;

static bool read_encoded(decoded_input *input) {
    codec_buffers *buffers = &input->buffers;
    buffers->input = memmove(input->encoded, buffers->input, buffers->input_size);
    size_t requested_size = ENCODED_CAPACITY - buffers->input_size;
    size_t size = 0;
    if (!input_stream_read(input->source, input->encoded + buffers->input_size, requested_size,
                           &size))
        return false;
    buffers->input_size += size;
    buffers->is_last = size < requested_size;
    if (input->must_check_signature &&
        !file_signature_check_text(input->path, input->encoded, size))
        return false;
    input->must_check_signature = false;
    return true;
}

/* Produces at least one byte, or sets `ended`. */
static bool decode_chunk(decoded_input *input, char *destination, size_t capacity, size_t *size) {
    codec_buffers *buffers = &input->buffers;
    buffers->output = destination;
    buffers->output_size = MIN_OF(capacity, CODEC_MAX_STEP_SIZE);
    while (buffers->output == destination && !input->ended) {
        size_t unread = buffers->input_size;
        const char *error_message = input->codec->step(input->codec, buffers);
        if (error_message)
            return error_set(ERROR_INPUT, "cannot read %s: %s", input->path, error_message);
        if (buffers->input_size < unread || buffers->output != destination)
            continue;
        if (buffers->is_last && (unread > 0 || !input->codec->is_complete))
            return error_set(ERROR_INPUT, "cannot read %s: it is truncated; get a complete copy",
                             input->path);
        input->ended = buffers->is_last;
        if (!input->ended && !read_encoded(input))
            return false;
    }
    *size = (size_t)(buffers->output - destination);
    return true;
}

static size_t drain_overflow(decoded_input *input, char *destination, size_t capacity) {
    size_t size = MIN_OF(capacity, input->overflow_size);
    memcpy(destination, input->overflow, size);
    input->overflow_size -= size;
    memmove(input->overflow, input->overflow + size, input->overflow_size);
    return size;
}

static bool read_decoded(input_stream *self, char *destination, size_t capacity, size_t *size) {
    decoded_input *input = (decoded_input *)self;
    *size = drain_overflow(input, destination, capacity);
    while (*size < capacity && !input->ended) {
        size_t remaining = capacity - *size;
        size_t decoded_size = 0;
        bool decoded = remaining >= sizeof input->overflow
                           ? decode_chunk(input, destination + *size, remaining, &decoded_size)
                           : decode_chunk(input, input->overflow, sizeof input->overflow,
                                          &input->overflow_size);
        if (!decoded)
            return false;
        *size += decoded_size + drain_overflow(input, destination + *size, remaining);
    }
    return true;
}

static void close_decoded(input_stream *self) {
    decoded_input *input = (decoded_input *)self;
    input_stream_close(input->source);
    input->codec->destroy(input->codec);
    free(input->path);
    free(input);
}

/* Takes ownership of `source` and `decoder`. Fails if `decoder` is nullptr. */
static input_stream *add_layer(input_stream *source, codec *decoder, const char *path,
                               bool is_text) {
    if (!decoder) {
        input_stream_close(source);
        return nullptr;
    }
    decoded_input *input = NEW(decoded_input);
    input->base = (input_stream){read_decoded, close_decoded};
    input->source = source;
    input->codec = decoder;
    input->must_check_signature = is_text;
    input->path = memory_format("%s", path);
    input->buffers.input = input->encoded;
    return &input->base;
}

typedef struct compression {
    const char *extension;
    codec *(*create)();
} compression;

static const compression *find_compression(const char *path) {
    static const compression compressions[] = {
        {".gz", codec_create_gzip_decoder},
        {".zst", codec_create_zstd_decoder},
        {".bz2", codec_create_bzip2_decoder},
        {".xz", codec_create_xz_decoder},
    };
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(compressions); i++) {
        if (strcasecmp(extension, compressions[i].extension) == 0)
            return &compressions[i];
    }
    return nullptr;
}

bool input_stream_is_binary_encoding(const char *encoding) {
    return encoding && strcmp(encoding, "binary") == 0;
}

static bool needs_conversion(const char *encoding) {
    return encoding && !input_stream_is_binary_encoding(encoding);
}

bool input_stream_is_splittable(const char *path, const char *encoding) {
    return !needs_conversion(encoding) && !find_compression(path);
}

bool input_stream_check_encoding(const char *encoding) {
    if (!needs_conversion(encoding))
        return true;
    codec *decoder = codec_create_text_decoder(encoding);
    if (!decoder)
        return false;
    decoder->destroy(decoder);
    return true;
}

input_stream *input_stream_open(const file_info *file, uint64_t start, uint64_t expected_end,
                                const char *encoding) {
    if (!input_stream_is_splittable(file->path, encoding)) {
        start = 0;
        expected_end = file->size;
    }
    input_stream *input = file_system_find(file->path)->open(file, start, expected_end);
    const compression *compressed = find_compression(file->path);
    if (input && compressed)
        input = add_layer(input, compressed->create(), file->path, false);
    if (input && needs_conversion(encoding))
        input = add_layer(input, codec_create_text_decoder(encoding), file->path, true);
    return input;
}

bool input_stream_read(input_stream *input, void *destination, size_t capacity, size_t *size) {
    return input->read(input, destination, capacity, size);
}

void input_stream_close(input_stream *input) {
    if (input)
        input->close(input);
}
