/* Handles the success or failure of a partition: stores its blocks, unblocks child stages, and
 * detects lost or changed map outputs. */
#include "scheduler/scheduler_state.h"

#include "base/memory.h"
#include "scheduler/history_recorder.h"

#include <stdlib.h>

constexpr double FAST_PARTITION_SECONDS = 0.002;

static running_task *find_task(scheduler *self, uint32_t worker, uint64_t id) {
    if (worker >= self->worker_count)
        return nullptr;
    worker_slot *slot = &self->workers[worker];
    return slot->status == WORKER_BUSY && slot->task.id == id ? &slot->task : nullptr;
}

/* Compares block ids, or structs whose first member is a block id. */
static int compare_block_ids(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Success */

static void store_cached_blocks(scheduler *self, const running_task *task, stored_block block,
                                const partition_report *report) {
    const task_partition *partition = &task->partitions[task->finished_count];
    size_t count = report->cached_count;
    written_block *sorted = memory_duplicate(report->cached, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_block_ids);
    for (size_t i = partition->first_cache;
         i < (size_t)partition->first_cache + partition->cache_count; i++) {
        const cache_use *use = &task->caches[i];
        const written_block *written =
            use->stored ? nullptr
                        : bsearch(&use->block, sorted, count, sizeof *sorted, compare_block_ids);
        if (!written)
            continue;
        block.id = written->block;
        block.bytes = written->bytes;
        block_store_add_cached(&self->store, task->cache_sets[i], use->partition, block);
    }
    free(sorted);
}

/* Handles a recomputed `map` whose output differs from its previous output. Readers of the previous
 * output may have extra or missing records, so they are recomputed. If a result partition has
 * already succeeded, the run fails, because a delivered result cannot be retracted. */
static void invalidate_readers(scheduler *self, const stage *changed, uint32_t map, double now) {
    changed->output->changed_at = lineage_next_timestamp();
    const stage_metrics *results = stage_graph_result(&self->run.graph)->metrics;
    if (results && results->succeeded_count > 0) {
        char *message = memory_format(
            "%s: partition %u of %s gave different records when it was computed again after a "
            "loss, and results from its first records had been used; make the functions up to "
            "there repeatable (no clock, no order from pairs), or checkpoint the RDD",
            changed->root->call_site, map + 1, changed->root->operator_name);
        run_end(self, RUN_FAILED, message, now);
        return;
    }
    self->run.must_plan = true;
    block_store_drop_stale(&self->store, &self->run.graph.ancestors);
    for (uint32_t worker = 0; worker < self->worker_count; worker++) {
        const worker_slot *slot = &self->workers[worker];
        if (slot->status == WORKER_BUSY && slot->task.id < slot->task.stage->root->changed_at)
            worker_stop(self, worker, now);
    }
}

static void unblock_children(scheduler *self, stage *complete) {
    for (size_t i = 0; i < complete->blocked_children.count; i++)
        if (--complete->blocked_children.items[i]->incomplete_parent_count == 0)
            dispatch_open_stage(self, complete->blocked_children.items[i]);
    complete->blocked_children.count = 0;
}

static void finish_partition(scheduler *self, uint32_t worker) {
    running_task *task = &self->workers[worker].task;
    stage *owner = task->stage;
    owner->partitions[task->partitions[task->finished_count++].partition].status = PARTITION_IDLE;
    owner->running_count--;
    self->run.job->remaining_task_count--;
    self->run.job->completed_task_count++;
    if (task->finished_count == task->partition_count)
        worker_set_idle(self, worker);
    if (self->run.must_plan || owner->waiting_count + owner->running_count > 0)
        return;
    run_unpin_caches(owner);
    byte_buffer_free(&owner->plan);
    unblock_children(self, owner);
}

bool scheduler_partition_finished(scheduler *self, uint32_t worker, uint64_t task_id,
                                  const partition_report *report, double now) {
    running_task *task = find_task(self, worker, task_id);
    if (!task || task->partitions[task->finished_count].partition != report->partition)
        return false;
    const stage *owner = task->stage;
    stored_block block = {
        .seconds = report->counters.seconds, .host = self->workers[worker].host, .worker = worker};
    store_cached_blocks(self, task, block, report);
    bool is_unchanged = true;
    if (owner->output) {
        block.id = task->partitions[task->finished_count].output_block;
        block.bytes = (uint64_t)report->counters.shuffle_write_bytes;
        block.records = report->counters.shuffle_write_records;
        block.checksum = report->checksum;
        is_unchanged = block_store_add_output(&self->store, owner->output->stored,
                                              report->partition, block, report->reducer_bytes);
    }
    worker_record_attempt(self, worker, TASK_SUCCEEDED, &report->counters, now);
    self->fast_partition_streak =
        report->counters.seconds < FAST_PARTITION_SECONDS ? self->fast_partition_streak + 1 : 0;
    finish_partition(self, worker);
    if (!is_unchanged)
        invalidate_readers(self, owner, report->partition, now);
    return true;
}

/* Failure */

typedef struct lost_block_set {
    uint64_t *blocks; /* sorted */
    size_t count;
    const stage *unrecoverable_stage; /* an output was lost SCHEDULER_MAX_FAILURES times */
} lost_block_set;

static bool is_lost(const lost_block_set *lost, uint64_t block) {
    return block && bsearch(&block, lost->blocks, lost->count, sizeof block, compare_block_ids);
}

static void drop_lost_outputs(scheduler *self, stage *producer, lost_block_set *lost) {
    block_set *set = producer->output ? producer->output->stored : nullptr;
    for (uint32_t map = 0; set && map < set->count; map++) {
        if (!is_lost(lost, set->blocks[map].id))
            continue;
        block_store_drop(&self->store, set, map);
        if (++stage_get_partitions(producer)[map].loss_count == SCHEDULER_MAX_FAILURES)
            lost->unrecoverable_stage = producer;
    }
}

/* Returns a stage with an output that has been lost SCHEDULER_MAX_FAILURES times, or nullptr. */
static const stage *drop_lost_blocks(scheduler *self, const running_task *task,
                                     const task_failure *failure) {
    lost_block_set lost = {.count = failure->lost_count};
    lost.blocks = memory_duplicate(failure->lost_blocks, lost.count * sizeof(uint64_t));
    qsort(lost.blocks, lost.count, sizeof(uint64_t), compare_block_ids);
    for (size_t i = 0; i < task->cache_count; i++)
        if (task->caches[i].stored && is_lost(&lost, task->caches[i].block))
            block_store_drop(&self->store, task->cache_sets[i], task->caches[i].partition);
    for (size_t i = 0; i < self->run.graph.count; i++)
        drop_lost_outputs(self, &self->run.graph.stages[i], &lost);
    free(lost.blocks);
    return lost.unrecoverable_stage;
}

/* If any block was dropped since the launch, `lost_blocks` is attributed to that drop and not
 * examined. A report that lists no recomputable block counts as an ordinary failure. */
void scheduler_task_failed(scheduler *self, uint32_t worker, uint64_t task_id,
                           const task_failure *failure, double now) {
    running_task *task = find_task(self, worker, task_id);
    if (!task)
        return;
    const stage *unrecoverable_stage = nullptr;
    if (failure->lost_count > 0 && task->drop_count_at_launch == self->store.drop_count)
        unrecoverable_stage = drop_lost_blocks(self, task, failure);
    bool input_lost =
        failure->lost_count > 0 && task->drop_count_at_launch != self->store.drop_count;
    self->run.must_plan |= input_lost;
    worker_abandon_task(self, worker, input_lost ? TASK_INPUT_LOST : TASK_FAILED, now);
    history_set_task_failure(task->stage->metrics, failure->message);
    worker_set_idle(self, worker);

    if (unrecoverable_stage) {
        char *message = memory_format(
            "stage %u failed %d times, because the shuffle output of %s at %s was lost each time "
            "it was computed: %s",
            task->stage->id, SCHEDULER_MAX_FAILURES, unrecoverable_stage->root->operator_name,
            unrecoverable_stage->root->call_site, failure->message);
        run_end(self, RUN_FAILED, message, now);
    } else if (!input_lost) {
        stage_partition *partition =
            &task->stage->partitions[task->partitions[task->finished_count].partition];
        partition->tracks_error_context = true;
        run_record_failure(self, partition, failure->message, failure->fatal, now);
    }
}
