/* The kernels with which a task reads blocks. */
#include "worker/task.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/switches.h"
#include "ipc/message.h"
#include "storage/block_path.h"
#include "storage/block_reader.h"
#include "storage/block_writer.h"
#include "storage/empty_bucket_cache.h"
#include "vector/batch_coalescer.h"
#include "worker/block_fetcher.h"
#include "worker/partition_attempt.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

constexpr int COPY_MEMORY_BUDGET = 4 << 20;

/* Reads one bucket range from each block in `locations`, in order. */
typedef struct block_sequence_reader {
    kernel base;
    kernel *local_reader;   /* reads the local blocks */
    block_fetcher *fetcher; /* reads the remote blocks */
    bool fetching;          /* the current block is remote */
    partition_span buckets;
    const block_location *locations;
    uint32_t location_count;
    uint32_t opened_count; /* number of `locations` opened so far */
    block_location single_location;
    bool is_shuffle;
} block_sequence_reader;

static void count_bytes(const block_sequence_reader *self, uint64_t bytes) {
    if (self->is_shuffle)
        partition_attempt_get()->counters.shuffle_read_bytes += (double)bytes;
}

static void close_local_reader(block_sequence_reader *self) {
    if (self->local_reader)
        count_bytes(self, block_reader_bytes_read(self->local_reader));
    kernel_destroy(self->local_reader);
    self->local_reader = nullptr;
}

static void open_next_block(block_sequence_reader *self) {
    const partition_attempt *attempt = partition_attempt_get();
    const partition_span *buckets = &self->buckets;
    uint32_t end = buckets->first + buckets->count;
    block_location location = self->locations[self->opened_count++];
    self->fetching = location.host != attempt->host;
    if (self->fetching || empty_bucket_cache_covers(location.block, buckets->first, end))
        return;
    if (!self->local_reader)
        self->local_reader = block_reader_create(buckets->first, end);
    block_reader_add(self->local_reader, location.block,
                     block_path(attempt->directory, location.block));
}

/* Sets `*records` to nullptr at the end of the block. */
static bool read_current_block(block_sequence_reader *self, const batch **records) {
    if (self->fetching)
        return block_fetcher_next(self->fetcher, records);
    return !self->local_reader || kernel_next(self->local_reader, records);
}

static bool read_batch(block_sequence_reader *self, const batch **records) {
    if (self->opened_count == 0)
        self->fetcher = block_fetcher_create(self->locations, self->location_count, self->buckets);
    for (*records = nullptr;; open_next_block(self)) {
        if (!read_current_block(self, records))
            return false;
        if (*records)
            return true;
        self->fetching = false;
        if (self->opened_count == self->location_count)
            return true;
    }
}

/* Records the block that just failed, and reads the remaining blocks to find other losses, so that
 * one rerun of the parent stage recomputes them all. Returns false. */
static bool record_lost_blocks(block_sequence_reader *self) {
    char *first_error_message = memory_format("%s", error_get_message());
    const batch *records = nullptr;
    do {
        const uint64_t *block = &self->locations[self->opened_count - 1].block;
        byte_buffer_append(&partition_attempt_get()->lost_blocks, block, sizeof *block);
        close_local_reader(self);
        self->fetching = false;
        error_clear();
        while (read_batch(self, &records) && records) {
        }
    } while (error_get_kind() == ERROR_BLOCK_LOST);
    error_set(ERROR_BLOCK_LOST, "%s", first_error_message);
    free(first_error_message);
    return false;
}

static bool reader_next(kernel *base, const batch **records) {
    block_sequence_reader *self = (block_sequence_reader *)base;
    if (!read_batch(self, records))
        return error_get_kind() == ERROR_BLOCK_LOST && record_lost_blocks(self);
    if (*records && self->is_shuffle)
        partition_attempt_get()->counters.shuffle_read_records += (*records)->count;
    return true;
}

static void reader_destroy(kernel *base) {
    block_sequence_reader *self = (block_sequence_reader *)base;
    close_local_reader(self);
    if (self->fetcher)
        count_bytes(self, block_fetcher_bytes(self->fetcher));
    block_fetcher_destroy(self->fetcher);
    free(self);
}

static block_sequence_reader *reader_create(partition_span buckets) {
    static const kernel_methods methods = {.next = reader_next, .destroy = reader_destroy};
    block_sequence_reader *self = NEW(block_sequence_reader);
    self->base.methods = &methods;
    self->buckets = buckets;
    return self;
}

static kernel *create_bucket_reader(block_location location, uint32_t bucket) {
    block_sequence_reader *self = reader_create((partition_span){bucket, 1});
    self->single_location = location;
    self->locations = &self->single_location;
    self->location_count = 1;
    return &self->base;
}

kernel *task_read_shuffle(const rdd *node, uint32_t index, uint32_t partition) {
    shuffle_slice requested = rdd_shuffle_slice(node, index, partition);
    block_sequence_reader *self = reader_create(requested.reducers);
    self->locations = node->dependencies[index].shuffle->outputs + requested.maps.first;
    self->location_count = requested.maps.count;
    self->is_shuffle = true;
    return switch_is_on("coalescing") ? batch_coalescer_create(&self->base) : &self->base;
}

kernel *task_read_cache(uint32_t rdd_id, uint32_t partition) {
    const cache_use *cache = partition_attempt_find_cache(rdd_id, partition);
    if (!cache || !cache->stored)
        return nullptr;
    return create_bucket_reader((block_location){cache->block, cache->host}, 0);
}

/* Writes to a temporary file and renames it when complete, because the worker may be killed. */
static bool copy_first_bucket(uint64_t block, const char *directory) {
    char *path = memory_format("%s/copying", directory);
    kernel *writer = block_writer_create(path, 1, nullptr, COPY_MEMORY_BUDGET, false);
    kernel *reader = create_bucket_reader((block_location){block, DRIVER_HOST}, 0);
    const batch *records = nullptr;
    bool copied = kernel_next(reader, &records);
    while (copied && records)
        copied = kernel_add(writer, 0, records) && kernel_next(reader, &records);
    copied = copied && kernel_finish(writer);
    kernel_destroy(reader);
    kernel_destroy(writer);
    if (copied && rename(path, block_path(directory, block)) != 0)
        copied = error_set_from_errno("cannot rename %s", path);
    free(path);
    return copied;
}

/* A file lock serialises the host's workers, so that only the first worker fetches `block`. */
static bool ensure_local_copy(uint64_t block) {
    const char *directory = partition_attempt_get()->directory;
    char *path = memory_format("%s/copying.lock", directory);
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool succeeded =
        (lock >= 0 && flock(lock, LOCK_EX) == 0) || error_set_from_errno("cannot lock %s", path);
    free(path);
    if (succeeded && access(block_path(directory, block), F_OK) != 0)
        succeeded = copy_first_bucket(block, directory);
    if (lock >= 0)
        close(lock);
    return succeeded;
}

/* A broadcast is a one-bucket block that every worker reads, so each node keeps a local copy of
 * bucket 0. Any other bucket is read by one task, directly from the driver. */
kernel *task_read_shared(uint64_t block, uint32_t bucket) {
    uint32_t host = partition_attempt_get()->host;
    if (host == DRIVER_HOST || bucket > 0)
        return create_bucket_reader((block_location){block, DRIVER_HOST}, bucket);
    return ensure_local_copy(block) ? create_bucket_reader((block_location){block, host}, 0)
                                    : nullptr;
}
