/* Merges by batch rather than by record. Among the runs' current batches, the smallest last key is
 * the frontier. No unread record can precede the frontier, so each round takes all records up to it
 * from the current batches and sorts them together, within the cache. */
#include "operators/sort/run_merger.h"

#include "base/memory.h"
#include "operators/sort/sort_buffer.h"

#include <stdlib.h>

typedef struct run_head {
    kernel *reader; /* nullptr after the run is exhausted */
    const batch *records;
    uint32_t row; /* the first unconsumed row */
} run_head;

typedef struct run_merger {
    kernel base;
    bool descending;
    uint32_t run_count;
    run_head *heads;
    sort_buffer round;
} run_merger;

static bool refill_head(run_head *head) {
    if (!head->reader || (head->records && head->row < head->records->count))
        return true;
    head->row = 0;
    if (!kernel_next(head->reader, &head->records))
        return false;
    if (!head->records) {
        kernel_destroy(head->reader);
        head->reader = nullptr;
    }
    return true;
}

/* Whether `row` of `head` sorts no later than the last row of `other`. Ties go by run order. */
static bool precedes_last_row(const run_merger *self, const run_head *head, uint32_t row,
                              const run_head *other) {
    int order = key_compare(&head->records->columns[0], row, &other->records->columns[0],
                            other->records->count - 1);
    return order == 0 ? head <= other : (order < 0) != self->descending;
}

static void consume_to_frontier(run_merger *self, run_head *head, const run_head *frontier) {
    uint32_t end = head->row;
    for (uint32_t high = head->records->count; end < high;) {
        uint32_t middle = end + (high - end) / 2;
        if (precedes_last_row(self, head, middle, frontier))
            end = middle + 1;
        else
            high = middle;
    }
    batch consumed;
    batch_view_rows(&consumed, head->records, head->row, end - head->row);
    sort_buffer_append(&self->round, &consumed, nullptr, consumed.count);
    head->row = end;
}

static bool start_round(run_merger *self) {
    run_head *end = self->heads + self->run_count;
    const run_head *frontier = nullptr;
    for (run_head *head = self->heads; head < end; head++) {
        if (!refill_head(head))
            return false;
        if (head->reader &&
            (!frontier || precedes_last_row(self, head, head->records->count - 1, frontier)))
            frontier = head;
    }
    sort_buffer_clear(&self->round);
    for (run_head *head = self->heads; frontier && head < end; head++)
        if (head->reader)
            consume_to_frontier(self, head, frontier);
    sort_buffer_sort(&self->round, self->descending, UINT64_MAX);
    return true;
}

static bool next(kernel *base, const batch **records) {
    run_merger *self = (run_merger *)base;
    if (self->round.remaining == 0 && !start_round(self))
        return false;
    *records = sort_buffer_next(&self->round);
    return true;
}

static void destroy(kernel *base) {
    run_merger *self = (run_merger *)base;
    for (uint32_t run = 0; run < self->run_count; run++)
        kernel_destroy(self->heads[run].reader);
    free(self->heads);
    sort_buffer_free(&self->round);
    free(self);
}

kernel *run_merger_create(const spill *runs, uint32_t first_run, uint32_t end_run,
                          bool descending) {
    static const kernel_methods methods = {.next = next, .destroy = destroy};
    run_merger *self = NEW(run_merger);
    self->base.methods = &methods;
    self->descending = descending;
    self->run_count = end_run - first_run;
    self->heads = memory_allocate_zeroed(self->run_count, sizeof(run_head));
    for (uint32_t run = first_run; run < end_run; run++)
        self->heads[run - first_run].reader = spill_reader_create(runs, run, run + 1);
    return &self->base;
}
