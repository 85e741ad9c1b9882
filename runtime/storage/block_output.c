#include "storage/block_output.h"

#include "base/error.h"
#include "base/fault.h"
#include "base/memory.h"
#include "storage/shared_memory_block_store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Large enough to amortize a system call, and small enough to stay in the cache. */
constexpr int WRITE_SIZE = 256 * 1024;

void block_output_init(block_output *output, block_target target, const char *path,
                       uint32_t bucket_count, bool compress) {
    *output = (block_output){
        .target = target,
        .path = memory_format("%s", path),
        .descriptor = -1,
        .encoder.compression_level = compress ? BLOCK_COMPRESSION_LEVEL : 0,
        .encoder.uses_backoff = true,
        .summary.bucket_count = bucket_count,
    };
    byte_buffer_append(&output->pending, &(block_header){}, sizeof(block_header));
}

static bool set_write_error(const block_output *output) {
    bool is_disk_full = errno == ENOSPC || errno == EDQUOT;
    error_set_from_errno(output->target == BLOCK_UNNAMED_FILE ? "cannot spill to %s"
                                                              : "cannot write %s",
                         output->path);
    if (is_disk_full)
        error_set(ERROR_IO, "%s; free some space, or choose another directory with --tmp",
                  error_get_message());
    return false;
}

static int create_unnamed_file(const char *directory) {
    char *path = memory_format("%s/spill.XXXXXX", directory);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        (void)unlink(path);
    free(path);
    return descriptor;
}

static bool create_file(block_output *output) {
    if (FAULT(block_create))
        return set_write_error(output);
    output->descriptor = output->target == BLOCK_UNNAMED_FILE
                             ? create_unnamed_file(output->path)
                             : open(output->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    output->is_unfinished_file = output->descriptor >= 0 && output->target == BLOCK_NAMED_FILE;
    return output->descriptor >= 0 || set_write_error(output);
}

static bool write_at(block_output *output, const void *bytes, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t count = FAULT(block_write) ? -1
                                           : pwrite(output->descriptor, (const char *)bytes + done,
                                                    size - done, (off_t)(offset + done));
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return set_write_error(output);
    }
    return true;
}

static bool write_pending(block_output *output) {
    if (output->descriptor < 0 && !create_file(output))
        return false;
    if (!write_at(output, output->pending.data, output->pending.size, output->written))
        return false;
    output->written += output->pending.size;
    output->pending.size = 0;
    return true;
}

static void add_extent(block_output *output, bucket_extent added) {
    bucket_extent *last =
        output->extent_count ? &output->extents[output->extent_count - 1] : nullptr;
    if (last && last->bucket == added.bucket &&
        last->extent.size + added.extent.size <= FRAME_TARGET_SIZE) {
        last->extent.size += added.extent.size;
        return;
    }
    RESERVE(output->extents, output->extent_capacity, output->extent_count + 1);
    output->extents[output->extent_count++] = added;
}

/* Adds the last pending frame to the index and the summary. */
static bool register_frame(block_output *output, uint32_t bucket, const frame_header *frame) {
    uint64_t size = frame_size(frame);
    uint64_t offset = output->written + output->pending.size - size;
    add_extent(output, (bucket_extent){{offset, size}, bucket});

    block_summary *summary = &output->summary;
    summary->records += frame->count;
    summary->bytes += size;
    summary->checksum = checksum_chain(summary->checksum + bucket, frame->checksum);
    summary->bucket_count = MAX_OF(summary->bucket_count, bucket + 1);
    return output->pending.size < WRITE_SIZE || write_pending(output);
}

bool block_output_add_records(block_output *output, uint32_t bucket, const batch *records) {
    for (uint32_t row = 0; row < records->count;) {
        const frame_header *frame =
            frame_encode_next(&output->encoder, &output->pending, records, row);
        if (!frame)
            return false;
        row += frame->count;
        if (!register_frame(output, bucket, frame))
            return false;
    }
    return true;
}

/* Appends the index, which is a counting sort of the extents by bucket. */
static void append_index(block_output *output) {
    uint32_t bucket_count = output->summary.bucket_count;
    size_t size = bucket_count * sizeof(block_bucket) + output->extent_count * sizeof(block_extent);
    block_bucket *buckets = memset(byte_buffer_reserve(&output->pending, size), 0, size);
    block_extent *extents = (block_extent *)(buckets + bucket_count);
    output->pending.size += size;
    output->bucket_bytes = memory_allocate_zeroed(bucket_count, sizeof *output->bucket_bytes);
    output->summary.bucket_bytes = output->bucket_bytes;

    for (size_t i = 0; i < output->extent_count; i++)
        buckets[output->extents[i].bucket].extent_count++;
    for (uint32_t i = 0, end = 0; i < bucket_count; i++) {
        end += buckets[i].extent_count;
        buckets[i].first_extent = end;
    }
    for (size_t i = output->extent_count; i-- > 0;) {
        bucket_extent entry = output->extents[i];
        extents[--buckets[entry.bucket].first_extent] = entry.extent;
        output->bucket_bytes[entry.bucket] += entry.extent.size;
    }
    for (uint32_t i = 0; i < bucket_count; i++) {
        buckets[i].checksum =
            block_bucket_checksum(i, extents + buckets[i].first_extent, buckets[i].extent_count);
    }
}

static bool close_file(block_output *output) {
    output->is_unfinished_file = close(output->descriptor) != 0;
    output->descriptor = -1;
    return !output->is_unfinished_file || set_write_error(output);
}

bool block_output_finish(block_output *output) {
    block_header header = {
        .index_offset = output->written + output->pending.size,
        .extent_count = output->extent_count,
        .bucket_count = output->summary.bucket_count,
    };
    header.checksum = block_header_checksum(&header);
    append_index(output);

    if (output->written == 0) {
        memcpy(output->pending.data, &header, sizeof header);
        if (shared_memory_block_store_put(output->shared_memory_id, output->pending.data,
                                          output->pending.size))
            return true;
    } else if (!write_at(output, &header, sizeof header, 0)) {
        return false;
    }
    return write_pending(output) && (output->target != BLOCK_NAMED_FILE || close_file(output));
}

void block_output_free(block_output *output) {
    if (output->descriptor >= 0)
        (void)close(output->descriptor);
    if (output->is_unfinished_file)
        (void)unlink(output->path);
    free(output->path);
    byte_buffer_free(&output->pending);
    frame_encoder_free(&output->encoder);
    free(output->extents);
    free(output->bucket_bytes);
}
