#include "storage/block_input.h"

#include "base/fault.h"
#include "storage/shared_memory_block_store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* The minimum read size, so that a small block or index needs only one read. */
constexpr int MIN_READ_SIZE = 4096;

static bool set_read_error(const block_input *input, const char *cause) {
    return error_set(input->owns_descriptor ? ERROR_BLOCK_LOST : ERROR_IO, "cannot read %s: %s",
                     input->name, cause);
}

static bool set_corruption_error(const block_input *input) {
    return set_read_error(input, "the file is damaged");
}

static bool fill_read_buffer(block_input *input, uint64_t offset, size_t size) {
    byte_buffer *read_buffer = &input->read_buffer;
    size_t requested_size = MAX_OF(size, (size_t)MIN_READ_SIZE);
    read_buffer->size = 0;
    input->read_buffer_offset = offset;
    byte_buffer_reserve(read_buffer, requested_size);
    while (read_buffer->size < size) {
        ssize_t count =
            FAULT(block_read)
                ? -1
                : pread(input->descriptor, read_buffer->data + read_buffer->size,
                        requested_size - read_buffer->size, (off_t)(offset + read_buffer->size));
        if (count > 0)
            read_buffer->size += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return set_read_error(input, count == 0 ? "the file is truncated" : strerror(errno));
    }
    return true;
}

/* Returns `size` bytes at `offset`, valid until the next call, or nullptr on failure. */
static const char *read_range(block_input *input, uint64_t offset, size_t size) {
    bool is_buffered = offset >= input->read_buffer_offset &&
                       offset + size <= input->read_buffer_offset + input->read_buffer.size;
    if (!is_buffered && !fill_read_buffer(input, offset, size))
        return nullptr;
    return input->read_buffer.data + (offset - input->read_buffer_offset);
}

static bool copy_range(block_input *input, uint64_t offset, size_t size, byte_buffer *copy) {
    const char *bytes = size ? read_range(input, offset, size) : "";
    copy->size = 0;
    if (bytes)
        byte_buffer_append(copy, bytes, size);
    return bytes;
}

static bool read_header(block_input *input) {
    const char *bytes = read_range(input, 0, sizeof input->header);
    if (!bytes)
        return false;
    memcpy(&input->header, bytes, sizeof input->header);
    return input->header.checksum == block_header_checksum(&input->header) ||
           set_corruption_error(input);
}

static void initialize_input(block_input *input, const char *name, int descriptor,
                             bool owns_descriptor) {
    input->name = name;
    input->descriptor = descriptor;
    input->owns_descriptor = owns_descriptor;
    input->read_buffer.size = input->read_buffer_offset = 0;
}

bool block_input_open(block_input *input, uint64_t block, const char *path) {
    initialize_input(input, path, -1, true);
    if (shared_memory_block_store_get(block, &input->read_buffer))
        return read_header(input);
    input->descriptor = FAULT(block_open) ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (input->descriptor >= 0)
        return read_header(input);
    /* These errors are local to this process, so recomputing the block would not fix them. */
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
        return error_set_from_errno("cannot read %s", path);
    return set_read_error(input, strerror(errno));
}

bool block_input_open_descriptor(block_input *input, int descriptor, const char *name) {
    initialize_input(input, name, descriptor, false);
    return read_header(input);
}

/* Reads and checks the extents of `count` buckets, whose entries are in `input->buckets`. */
static bool read_extents(block_input *input, uint32_t first, uint32_t count) {
    const block_header *header = &input->header;
    const block_bucket *buckets = (const block_bucket *)input->buckets.data;
    uint64_t start = buckets[0].first_extent;
    uint64_t total = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (buckets[i].first_extent != start + total)
            return set_corruption_error(input);
        total += buckets[i].extent_count;
    }
    if (start + total > header->extent_count)
        return set_corruption_error(input);

    uint64_t offset = header->index_offset + header->bucket_count * sizeof(block_bucket) +
                      start * sizeof(block_extent);
    if (!copy_range(input, offset, total * sizeof(block_extent), &input->extents))
        return false;

    const block_extent *extents = (const block_extent *)input->extents.data;
    for (uint32_t i = 0; i < count; i++) {
        if (buckets[i].checksum !=
            block_bucket_checksum(first + i, extents, buckets[i].extent_count))
            return set_corruption_error(input);
        extents += buckets[i].extent_count;
    }
    return true;
}

bool block_input_select_buckets(block_input *input, uint32_t first, uint32_t end) {
    const block_header *header = &input->header;
    input->extents.size = 0;
    input->next_extent = 0;
    input->frames = (slice){};
    if (first >= end)
        return true;
    if (end > header->bucket_count)
        return set_read_error(input, "the requested buckets exceed the block's bucket count");

    uint64_t offset = header->index_offset + first * sizeof(block_bucket);
    return copy_range(input, offset, (end - first) * sizeof(block_bucket), &input->buckets) &&
           read_extents(input, first, end - first);
}

bool block_input_find_empty_buckets(block_input *input, uint32_t first, uint64_t *empty_mask) {
    const block_header *header = &input->header;
    uint32_t count = (uint32_t)MIN_OF(header->bucket_count - first, sizeof *empty_mask * CHAR_BIT);
    uint64_t offset = header->index_offset + first * sizeof(block_bucket);
    if (!copy_range(input, offset, count * sizeof(block_bucket), &input->buckets))
        return false;
    const block_bucket *buckets = (const block_bucket *)input->buckets.data;
    *empty_mask = 0;
    for (uint32_t i = 0; i < count; i++)
        if (buckets[i].checksum == block_bucket_checksum(first + i, &(block_extent){}, 0))
            *empty_mask |= (uint64_t)1 << i;
    return true;
}

/* Reads the next extent, if any, and adjacent extents up to FRAME_TARGET_SIZE bytes in total. */
static bool read_frames(block_input *input) {
    const block_extent *extents = (const block_extent *)input->extents.data;
    size_t count = input->extents.size / sizeof *extents;
    if (input->next_extent == count)
        return true;

    block_extent merged = extents[input->next_extent++];
    for (; input->next_extent < count; input->next_extent++) {
        block_extent next = extents[input->next_extent];
        if (next.offset != merged.offset + merged.size ||
            merged.size + next.size > FRAME_TARGET_SIZE)
            break;
        merged.size += next.size;
    }
    input->frames = (slice){read_range(input, merged.offset, merged.size), (uint32_t)merged.size};
    return input->frames.data;
}

bool block_input_next_frame(block_input *input, const frame_header **frame) {
    *frame = nullptr;
    if (input->frames.size == 0 && !read_frames(input))
        return false;
    if (input->frames.size == 0)
        return true;
    *frame = frame_read_next(&input->frames);
    if (!*frame)
        return set_corruption_error(input);
    input->bytes_read += frame_size(*frame);
    return true;
}

bool block_input_next_records(block_input *input, const batch **records) {
    const frame_header *frame;
    if (!block_input_next_frame(input, &frame))
        return false;
    *records = frame ? frame_decode(&input->decoder, frame) : nullptr;
    return !frame || *records || set_corruption_error(input);
}

void block_input_close(block_input *input) {
    if (input->name && input->owns_descriptor && input->descriptor >= 0)
        (void)close(input->descriptor);
    input->name = nullptr;
}

void block_input_free(block_input *input) {
    block_input_close(input);
    byte_buffer_free(&input->read_buffer);
    byte_buffer_free(&input->buckets);
    byte_buffer_free(&input->extents);
    frame_decoder_free(&input->decoder);
}
