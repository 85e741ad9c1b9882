/* The kernel that reads and verifies object files. */
#include "formats/object/object_format.h"

#include "base/error.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct object_reader {
    kernel base;
    file_info *files;
    uint32_t file_count;
    uint32_t opened_count;

    const file_info *file;
    input_stream *input;     /* nullptr between files */
    object_trailer expected; /* the trailer that matches the frames read so far */
    byte_buffer frame;
    frame_decoder decoder;
} object_reader;

static bool report_read_error(const file_info *file, const char *cause) {
    return error_set(ERROR_INPUT, "cannot read %s: %s", file->path, cause);
}

static bool report_corruption(const file_info *file) {
    return report_read_error(file, "the object file is damaged; save it again");
}

static bool report_truncation(const file_info *file) {
    return report_read_error(file, "the object file is truncated or damaged; save it again");
}

static bool read_header(input_stream *input, const file_info *file, object_header *header) {
    size_t size;
    *header = (object_header){};
    if (!input_stream_read(input, header, sizeof *header, &size))
        return false;
    if (memcmp(header->magic, OBJECT_MAGIC, MIN_OF(size, sizeof header->magic)) != 0)
        return report_read_error(file,
                                 "it is not an object file, which only saveAsObjectFile writes");
    if (size < sizeof *header)
        return report_truncation(file);
    if (header->checksum != object_header_compute_checksum(header) || header->version == 0)
        return report_corruption(file);
    if (header->version > OBJECT_VERSION)
        return error_set(ERROR_INPUT,
                         "cannot read %s: it is an object file of version %u, and this Sinter "
                         "reads up to version %d; use a newer Sinter",
                         file->path, header->version, OBJECT_VERSION);
    object_partition_info partition_info = header->partition_info;
    return !partition_info.hash_partitions ||
           partition_info.partition < partition_info.hash_partitions || report_corruption(file);
}

bool object_file_read_partition_info(const file_info *file, object_partition_info *partition_info) {
    object_header header;
    input_stream *input = input_stream_open(file, 0, sizeof header, nullptr);
    bool read = input && read_header(input, file, &header);
    if (read)
        *partition_info = header.partition_info;
    input_stream_close(input);
    return read;
}

static bool open_next_file(object_reader *self) {
    object_header header;
    self->file = &self->files[self->opened_count++];
    self->input = input_stream_open(self->file, 0, self->file->size, nullptr);
    if (!self->input || !read_header(self->input, self->file, &header))
        return false;
    self->expected = (object_trailer){.checksum = header.checksum};
    return true;
}

/* Reads until `frame` has `size` bytes. The buffer grows incrementally, so that a corrupt size
 * cannot allocate much more memory than the file holds. */
static bool fill_frame_buffer(object_reader *self, size_t size) {
    byte_buffer *frame = &self->frame;
    while (frame->size < size) {
        size_t requested_size = MIN_OF(size - frame->size, frame->size + FRAME_TARGET_SIZE);
        size_t count;
        if (!input_stream_read(self->input, byte_buffer_reserve(frame, requested_size),
                               requested_size, &count))
            return false;
        if (count < requested_size)
            return report_truncation(self->file);
        frame->size += count;
    }
    return true;
}

/* Checks the trailer, which is in `frame`, and that the file ends after it. */
static bool close_file(object_reader *self) {
    char extra;
    size_t extra_size;
    if (!input_stream_read(self->input, &extra, sizeof extra, &extra_size))
        return false;
    if (extra_size || memcmp(self->frame.data, &self->expected, sizeof self->expected) != 0)
        return report_corruption(self->file);
    input_stream_close(self->input);
    self->input = nullptr;
    return true;
}

/* Reads the next frame, or the trailer, which closes the file. */
static bool read_frame(object_reader *self, const batch **records) {
    self->frame.size = 0;
    if (!fill_frame_buffer(self, sizeof(frame_header)))
        return false;
    frame_header header = *(const frame_header *)self->frame.data;
    if (header.stored_size == 0)
        return close_file(self);
    if (header.stored_size > FRAME_MAX_SIZE)
        return report_corruption(self->file);
    if (!fill_frame_buffer(self, frame_size(&header)))
        return false;

    const frame_header *frame =
        frame_read_next(&(slice){self->frame.data, (uint32_t)self->frame.size});
    const batch *decoded = frame ? frame_decode(&self->decoder, frame) : nullptr;
    if (!decoded || !frame_values_are_valid(decoded))
        return report_corruption(self->file);
    self->expected.checksum = checksum_chain(self->expected.checksum, header.checksum);
    self->expected.record_count += header.count;
    *records = decoded;
    return true;
}

static bool read_next(kernel *base, const batch **records) {
    object_reader *self = (object_reader *)base;
    while (!*records && (self->input || self->opened_count < self->file_count)) {
        if (!self->input && !open_next_file(self))
            return false;
        if (!read_frame(self, records))
            return false;
    }
    return true;
}

static void locate_row(kernel *base, uint32_t row, byte_buffer *location) {
    object_reader *self = (object_reader *)base;
    if (!self->input)
        return;
    uint64_t preceding_count = self->expected.record_count - self->decoder.records.count;
    byte_buffer_format(location, "%s, record %" PRIu64, self->file->path,
                       preceding_count + row + 1);
}

static void destroy(kernel *base) {
    object_reader *self = (object_reader *)base;
    input_stream_close(self->input);
    for (uint32_t i = 0; i < self->file_count; i++)
        free((char *)self->files[i].path);
    free(self->files);
    byte_buffer_free(&self->frame);
    frame_decoder_free(&self->decoder);
    free(self);
}

kernel *object_reader_create(const file_info *files, uint32_t count) {
    static const kernel_methods methods = {
        .next = read_next, .locate = locate_row, .destroy = destroy};
    object_reader *self = NEW(object_reader);
    self->base.methods = &methods;
    self->files = memory_duplicate(files, count * sizeof *files);
    self->file_count = count;
    for (uint32_t i = 0; i < count; i++)
        self->files[i].path = memory_format("%s", files[i].path);
    return &self->base;
}
