#include "storage/block_scatter.h"

#include "base/memory.h"
#include "vector/batch_buffer.h"
#include "vector/gather.h"

#include <stdlib.h>
#include <string.h>

constexpr int BUFFER_BYTES_PER_BUCKET = 64 * 1024; /* the size of one reducer read */
constexpr int MIN_BUFFER_BYTES = 128 * 1024;
constexpr int MAX_BUFFER_BYTES = 16 << 20;
/* A single-bucket batch of at least this many rows is written without buffering. */
constexpr int MIN_UNBUFFERED_ROWS = 512;

typedef struct block_scatter {
    kernel base;
    partition_function *partitioning;
    block_output output;

    size_t buffer_limit;
    batch_buffer buffered;
    uint32_t buffered_bucket; /* without `partitioning`: the bucket of all buffered rows */
    uint32_t *buckets;        /* with `partitioning`: the bucket of each row */
    size_t bucket_capacity;

    uint32_t *order; /* the buffered row indexes, sorted by bucket */
    size_t order_capacity;
    uint32_t *ends; /* each bucket's end index in `order` */
    batch_gather gather;
} block_scatter;

/* Increments the counter of each row's bucket. If `order` is not nullptr, also writes the row index
 * to `order` at the counter's old value. A group's loads precede its stores, to avoid stalls. */
static inline void count_rows(const uint32_t *buckets, uint32_t count, uint32_t *counters,
                              uint32_t *order) {
    enum {
        GROUP = 8
    };
    uint32_t row = 0;
    for (; count - row >= GROUP; row += GROUP) {
        uint32_t group[GROUP];
#pragma GCC unroll GROUP
        for (size_t i = 0; i < GROUP; i++)
            group[i] = buckets[row + i];
#pragma GCC unroll GROUP
        for (size_t i = 0; i < GROUP; i++)
            group[i] = counters[group[i]]++;
#pragma GCC unroll GROUP
        for (uint32_t i = 0; order && i < GROUP; i++)
            order[group[i]] = row + i;
    }
    for (; row < count; row++) {
        uint32_t position = counters[buckets[row]]++;
        if (order)
            order[position] = row;
    }
}

static void sort_by_bucket(block_scatter *self) {
    uint32_t count = self->buffered.rows.count;
    uint32_t bucket_count = self->output.summary.bucket_count;
    uint32_t *order = RESERVE(self->order, self->order_capacity, count);
    uint32_t *ends = memset(self->ends, 0, bucket_count * sizeof *ends);

    count_rows(self->buckets, count, ends, nullptr);
    for (uint32_t bucket = 0, start = 0; bucket < bucket_count; bucket++) {
        uint32_t size = ends[bucket];
        ends[bucket] = start;
        start += size;
    }
    count_rows(self->buckets, count, ends, order);
}

/* Writes the rows `order[start]` to `order[end - 1]`, as batches of even size. */
static bool write_bucket(block_scatter *self, uint32_t bucket, uint32_t start, uint32_t end) {
    for (uint32_t batch_count = (end - start + BATCH_ROWS - 1) / BATCH_ROWS; batch_count > 0;
         batch_count--) {
        uint32_t count = (end - start) / batch_count;
        const batch *records =
            batch_gather_rows(&self->gather, &self->buffered.rows, self->order + start, count);
        if (!block_output_add_records(&self->output, bucket, records))
            return false;
        start += count;
    }
    return true;
}

static bool write_each_bucket(block_scatter *self) {
    sort_by_bucket(self);
    for (uint32_t bucket = 0, start = 0; start < self->buffered.rows.count; bucket++) {
        if (!write_bucket(self, bucket, start, self->ends[bucket]))
            return false;
        start = self->ends[bucket];
    }
    return true;
}

static bool flush_buffer(block_scatter *self) {
    if (self->buffered.rows.count == 0)
        return true;
    bool written =
        self->partitioning && self->output.summary.bucket_count > 1
            ? write_each_bucket(self)
            : block_output_add_records(&self->output, self->buffered_bucket, &self->buffered.rows);
    batch_buffer_clear(&self->buffered);
    return written;
}

static bool buffer_records(block_scatter *self, const batch *records) {
    batch_buffer_append(&self->buffered, records);
    size_t index_bytes = self->buffered.rows.count * (sizeof *self->buckets + sizeof *self->order);
    return batch_buffer_bytes(&self->buffered) + index_bytes < self->buffer_limit ||
           flush_buffer(self);
}

static bool add_to_bucket(block_scatter *self, uint32_t bucket, const batch *records) {
    bool is_unbuffered = records->count >= MIN_UNBUFFERED_ROWS;
    if ((is_unbuffered || bucket != self->buffered_bucket) && !flush_buffer(self))
        return false;
    self->buffered_bucket = bucket;
    return is_unbuffered ? block_output_add_records(&self->output, bucket, records)
                         : buffer_records(self, records);
}

static bool add_partitioned(block_scatter *self, const batch *records) {
    uint32_t bucket_count = self->output.summary.bucket_count;
    uint32_t buffered_count = self->buffered.rows.count;
    RESERVE(self->buckets, self->bucket_capacity, (size_t)buffered_count + records->count);
    if (!self->partitioning->assign_buckets(self->partitioning, records, bucket_count,
                                            self->buckets + buffered_count))
        return false;
    batch projected;
    batch_view_columns(&projected, records, self->partitioning->dropped_column_count);
    return bucket_count == 1 ? add_to_bucket(self, 0, &projected)
                             : buffer_records(self, &projected);
}

static bool add(kernel *base, uint32_t input, const batch *records) {
    block_scatter *self = (block_scatter *)base;
    if (!self->partitioning)
        return add_to_bucket(self, input, records);
    for (uint32_t first = 0; first < records->count; first += BATCH_ROWS) {
        batch chunk;
        batch_view_rows(&chunk, records, first,
                        MIN_OF(records->count - first, (uint32_t)BATCH_ROWS));
        if (!add_partitioned(self, &chunk))
            return false;
    }
    return true;
}

static bool finish(kernel *base) {
    block_scatter *self = (block_scatter *)base;
    return flush_buffer(self) && block_output_finish(&self->output);
}

static void destroy(kernel *base) {
    block_scatter *self = (block_scatter *)base;
    partition_function_destroy(self->partitioning);
    block_output_free(&self->output);
    batch_buffer_free(&self->buffered);
    batch_gather_free(&self->gather);
    free(self->buckets);
    free(self->order);
    free(self->ends);
    free(self);
}

kernel *block_scatter_create(block_target target, const char *path, uint32_t bucket_count,
                             partition_function *partitioning, size_t memory_budget,
                             bool compress) {
    static const kernel_methods methods = {.add = add, .finish = finish, .destroy = destroy};
    block_scatter *self = NEW(block_scatter);
    self->base.methods = &methods;
    self->partitioning = partitioning;
    block_output_init(&self->output, target, path, bucket_count, compress);

    /* Arrays grow by doubling, so only half the budget may be filled. */
    size_t preferred_bytes = partitioning ? (size_t)bucket_count * BUFFER_BYTES_PER_BUCKET : 0;
    size_t max_bytes = MIN_OF(memory_budget / 2, (size_t)MAX_BUFFER_BYTES);
    self->buffer_limit = MAX_OF(MIN_OF(preferred_bytes, max_bytes), (size_t)MIN_BUFFER_BYTES);
    if (partitioning)
        self->ends = memory_allocate(bucket_count * sizeof *self->ends);
    return &self->base;
}

block_output *block_scatter_get_output(kernel *writer) {
    return &((block_scatter *)writer)->output;
}

kernel *block_writer_create(const char *path, uint32_t bucket_count,
                            partition_function *partitioning, size_t memory_budget, bool compress) {
    return block_scatter_create(BLOCK_NAMED_FILE, path, bucket_count, partitioning, memory_budget,
                                compress);
}

void block_writer_allow_shared_memory(kernel *writer, uint64_t block) {
    block_scatter_get_output(writer)->shared_memory_id = block;
}

const block_summary *block_writer_summary(const kernel *writer) {
    return &((const block_scatter *)writer)->output.summary;
}
