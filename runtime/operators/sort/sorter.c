/* An external merge sort. Whenever the sort buffer exceeds the budget, it is written as a sorted
 * run. At the end the runs are merged, in several passes if they exceed the fan-in.
 *
 * With a limit, the buffer is truncated to `limit` records whenever it holds twice as many. The
 * last retained key becomes a cutoff, which filters most later records before they are copied. */
#include "operators/sort/sorter.h"

#include "base/memory.h"
#include "operators/kernel_transfer.h"
#include "operators/partition/partition_functions.h"
#include "operators/sort/run_merger.h"
#include "operators/sort/sort_buffer.h"

#include <stdlib.h>

constexpr int MIN_FAN_IN = 4;
constexpr int MAX_FAN_IN = 256;
constexpr int RUN_WRITER_BUDGET = 1 << 20;

typedef struct sorter {
    kernel base;
    bool descending;
    uint64_t limit; /* the maximum number of records still to emit */
    size_t budget;
    sort_buffer buffer;
    partition_function *cutoff; /* bucket 0 means possibly within `limit` */

    uint32_t run_count;
    size_t max_value_size; /* in any run */
    kernel *run_writer;
    spill *runs;
    kernel *merger;
    batch last_output;
} sorter;

static void append_candidates(sorter *self, const batch *records) {
    uint32_t rows[BATCH_ROWS];
    uint32_t count = 0;
    partition_function_assign_buckets(self->cutoff, records, 2, rows);
    for (uint32_t row = 0; row < records->count; row++) {
        bool is_candidate = rows[row] == 0;
        rows[count] = row;
        count += is_candidate;
    }
    sort_buffer_append(&self->buffer, records, rows, count);
}

static void truncate_to_limit(sorter *self) {
    sort_buffer retained = {};
    sort_buffer_sort(&self->buffer, self->descending, self->limit);
    sort_buffer_append(&retained, &self->buffer.records.rows, self->buffer.order,
                       self->buffer.remaining);
    sort_buffer_free(&self->buffer);
    self->buffer = retained;

    batch last;
    batch_view_rows(&last, &retained.records.rows, retained.records.rows.count - 1, 1);
    partition_function_destroy(self->cutoff);
    self->cutoff = partition_function_create_range(&last.columns[0], 1, self->descending);
}

static size_t find_max_value_size(const batch *records) {
    size_t max_size = 0;
    for (const column *values = records->columns; values < records->columns + records->width;
         values++)
        for (uint32_t row = 0; values->type != COLUMN_NUMBERS && row < records->count; row++)
            max_size = MAX_OF(max_size, (size_t)values->slices[row].size);
    return max_size;
}

static bool write_run(sorter *self) {
    if (!self->run_writer)
        self->run_writer = spill_writer_create(1, nullptr, RUN_WRITER_BUDGET);
    self->max_value_size =
        MAX_OF(self->max_value_size, find_max_value_size(&self->buffer.records.rows));
    sort_buffer_sort(&self->buffer, self->descending, self->limit);
    for (const batch *sorted; (sorted = sort_buffer_next(&self->buffer));)
        if (!kernel_add(self->run_writer, self->run_count, sorted))
            return false;
    self->run_count++;
    sort_buffer_clear(&self->buffer);
    return true;
}

static bool add(kernel *base, uint32_t input, const batch *records) {
    sorter *self = (sorter *)base;
    (void)input;
    if (self->limit == 0)
        return true;
    if (self->cutoff)
        append_candidates(self, records);
    else
        sort_buffer_append(&self->buffer, records, nullptr, records->count);
    if (self->buffer.records.rows.count / 2 >= self->limit)
        truncate_to_limit(self);
    return sort_buffer_bytes(&self->buffer) <= self->budget || write_run(self);
}

/* Replaces `runs` with the output of `run_writer`. */
static bool finish_runs(sorter *self) {
    spill_destroy(self->runs);
    self->runs = spill_writer_finish(self->run_writer);
    self->run_writer = nullptr;
    return self->runs != nullptr;
}

static bool merge_into_run(sorter *self, uint32_t first, uint32_t end, uint32_t merged_run) {
    kernel *merger = run_merger_create(self->runs, first, end, self->descending);
    bool ok = kernel_transfer(merger, self->run_writer, merged_run);
    kernel_destroy(merger);
    return ok;
}

static bool run_merge_pass(sorter *self, uint32_t fan_in) {
    uint32_t merged_count = 0;
    self->run_writer = spill_writer_create(1, nullptr, RUN_WRITER_BUDGET);
    for (uint32_t first = 0; first < self->run_count; first += fan_in)
        if (!merge_into_run(self, first, MIN_OF(first + fan_in, self->run_count), merged_count++))
            return false;
    self->run_count = merged_count;
    return finish_runs(self);
}

static bool finish(kernel *base) {
    sorter *self = (sorter *)base;
    if (self->run_count == 0) {
        sort_buffer_sort(&self->buffer, self->descending, self->limit);
        return true;
    }
    if ((self->buffer.records.rows.count > 0 && !write_run(self)) || !finish_runs(self))
        return false;
    sort_buffer_free(&self->buffer);
    /* Each run's current batch holds at least one record, which the merger copies. */
    size_t affordable_fan_in =
        self->budget / MAX_OF((size_t)RUN_MERGER_BYTES_PER_RUN, 2 * self->max_value_size);
    uint32_t fan_in = (uint32_t)MIN_OF(MAX_OF(affordable_fan_in, MIN_FAN_IN), MAX_FAN_IN);
    while (self->run_count > fan_in)
        if (!run_merge_pass(self, fan_in))
            return false;
    self->merger = run_merger_create(self->runs, 0, self->run_count, self->descending);
    return true;
}

static bool next(kernel *base, const batch **records) {
    sorter *self = (sorter *)base;
    if (!self->merger) {
        *records = sort_buffer_next(&self->buffer);
        return true;
    }
    if (self->limit == 0)
        return true;
    if (!kernel_next(self->merger, records))
        return false;
    if (*records && (*records)->count > self->limit) {
        batch_view_rows(&self->last_output, *records, 0, (uint32_t)self->limit);
        *records = &self->last_output;
    }
    self->limit -= *records ? (*records)->count : 0;
    return true;
}

static void destroy(kernel *base) {
    sorter *self = (sorter *)base;
    kernel_destroy(self->merger);
    kernel_destroy(self->run_writer);
    spill_destroy(self->runs);
    partition_function_destroy(self->cutoff);
    sort_buffer_free(&self->buffer);
    free(self);
}

kernel *sorter_create(bool descending, int64_t limit, size_t memory_budget) {
    static const kernel_methods methods = {
        .add = add, .finish = finish, .next = next, .destroy = destroy};
    sorter *self = NEW(sorter);
    self->base.methods = &methods;
    self->descending = descending;
    self->limit = limit < 0 ? UINT64_MAX : (uint64_t)limit;
    self->budget = MIN_OF(memory_budget, MAX_OPERATOR_BUDGET);
    return &self->base;
}
