/* The kernels with which a task writes blocks and results. */
#include "worker/task.h"

#include "base/memory.h"
#include "storage/block_path.h"
#include "storage/block_writer.h"
#include "storage/frame.h"
#include "worker/partition_attempt.h"
#include "worker/supervisor_connection.h"

#include <stdlib.h>

static void free_kernel(kernel *self) {
    free(self);
}

static kernel *create_stateless_kernel(const kernel_methods *methods) {
    kernel *self = NEW(kernel);
    self->methods = methods;
    return self;
}

/* A block writer that records the written block in the current partition_attempt. */
typedef struct reporting_writer {
    kernel base;
    kernel *file;
    cache_use *cache; /* nullptr for a map's output */
} reporting_writer;

static bool writer_add(kernel *base, uint32_t input, const batch *records) {
    return kernel_add(((reporting_writer *)base)->file, input, records);
}

static void record_map_output(partition_attempt *attempt, const block_summary *summary) {
    attempt->checksum = summary->checksum;
    attempt->counters.output_records = (double)summary->records;
    attempt->counters.shuffle_write_records = (double)summary->records;
    attempt->counters.shuffle_write_bytes = (double)summary->bytes;
    byte_buffer_append(&attempt->reducer_bytes, summary->bucket_bytes,
                       summary->bucket_count * sizeof *summary->bucket_bytes);
}

static void record_cached_block(partition_attempt *attempt, cache_use *cache,
                                const block_summary *summary) {
    written_block written = {cache->block, summary->bytes};
    byte_buffer_append(&attempt->cached_blocks, &written, sizeof written);
    cache->stored = true;
    cache->host = attempt->host;
}

static bool writer_finish(kernel *base) {
    reporting_writer *self = (reporting_writer *)base;
    if (!kernel_finish(self->file))
        return false;
    if (self->cache)
        record_cached_block(partition_attempt_get(), self->cache, block_writer_summary(self->file));
    else
        record_map_output(partition_attempt_get(), block_writer_summary(self->file));
    return true;
}

static void writer_destroy(kernel *base) {
    kernel_destroy(((reporting_writer *)base)->file);
    free(base);
}

static reporting_writer *writer_create(uint64_t block, uint32_t bucket_count,
                                       partition_function *partitioning, size_t memory_budget) {
    static const kernel_methods methods = {
        .add = writer_add, .finish = writer_finish, .destroy = writer_destroy};
    reporting_writer *self = NEW(reporting_writer);
    self->base.methods = &methods;
    const char *path = block_path(partition_attempt_get()->directory, block);
    self->file = block_writer_create(path, bucket_count, partitioning, memory_budget, false);
    block_writer_allow_shared_memory(self->file, block);
    return self;
}

static bool discard_batch(kernel *self, uint32_t input, const batch *records) {
    (void)self, (void)input, (void)records;
    return true;
}

/* A task may compute the same cached partition twice, as in `a:zip(a)`. Only the first writer
 * stores it. */
kernel *task_write_cache(uint32_t rdd_id, uint32_t partition, size_t memory_budget) {
    static const kernel_methods discarding = {.add = discard_batch, .destroy = free_kernel};
    cache_use *cache = partition_attempt_find_cache(rdd_id, partition);
    if (!cache || cache->stored || cache->claimed)
        return create_stateless_kernel(&discarding);
    cache->claimed = true;
    reporting_writer *self = writer_create(cache->block, 1, nullptr, memory_budget);
    self->cache = cache;
    return &self->base;
}

kernel *task_write_map_output(uint32_t bucket_count, partition_function *partitioning,
                              size_t memory_budget) {
    uint64_t block = partition_attempt_get()->partition->output_block;
    return &writer_create(block, bucket_count, partitioning, memory_budget)->base;
}

static bool send_result(kernel *self, uint32_t input, const batch *records) {
    (void)self, (void)input;
    partition_attempt_get()->counters.output_records += records->count;
    bool encoded = frame_encode(supervisor_connection_begin_message(MESSAGE_RESULT), records);
    supervisor_connection_end_message();
    return encoded;
}

kernel *task_write_result() {
    static const kernel_methods sending = {.add = send_result, .destroy = free_kernel};
    return create_stateless_kernel(&sending);
}
