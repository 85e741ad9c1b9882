/* Worker registration, crashes and losses, and the requeueing of abandoned tasks. */
#include "scheduler/scheduler_state.h"

#include "base/memory.h"
#include "scheduler/history_recorder.h"

static void add_index(index_list *list, uint32_t index) {
    RESERVE(list->items, list->capacity, list->count + 1);
    list->items[list->count++] = index;
}

static void remove_index(index_list *list, uint32_t index) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] == index) {
            list->items[i] = list->items[--list->count];
            return;
        }
    }
}

void worker_set_idle(scheduler *self, uint32_t worker) {
    self->workers[worker].status = WORKER_IDLE;
    add_index(&self->idle, worker);
}

void scheduler_worker_ready(scheduler *self, uint32_t worker, uint32_t host) {
    if (worker >= self->worker_count) {
        self->workers = memory_resize(self->workers, ((size_t)worker + 1) * sizeof(worker_slot));
        while (self->worker_count <= worker)
            self->workers[self->worker_count++] = (worker_slot){};
    }
    if (self->workers[worker].status != WORKER_ABSENT)
        return;
    self->workers[worker].host = host;
    self->host_count = MAX_OF(self->host_count, host + 1);
    remove_index(&self->workers_to_stop, worker);
    worker_set_idle(self, worker);
}

void worker_record_attempt(scheduler *self, uint32_t worker, task_outcome outcome,
                           const task_counters *counters, double now) {
    running_task *task = &self->workers[worker].task;
    const task_partition *partition = &task->partitions[task->finished_count];
    task_metrics metrics = {.partition = partition->partition,
                            .attempt = partition->attempt,
                            .worker = worker,
                            .outcome = outcome,
                            .started = task->partition_started,
                            .ended = now,
                            .counters = counters ? *counters : (task_counters){}};
    history_add_task(task->stage->metrics, &metrics);
    task->partition_started = now;
}

static void delete_written_blocks(scheduler *self, const worker_slot *slot,
                                  const task_partition *partition) {
    if (partition->output_block)
        block_store_delete(&self->store, (block_location){partition->output_block, slot->host});
    for (uint32_t i = 0; i < partition->cache_count; i++) {
        const cache_use *use = &slot->task.caches[partition->first_cache + i];
        if (!use->stored)
            block_store_delete(&self->store, (block_location){use->block, use->host});
    }
}

void worker_abandon_task(scheduler *self, uint32_t worker, task_outcome outcome, double now) {
    worker_slot *slot = &self->workers[worker];
    running_task *task = &slot->task;
    stage *owner = task->stage;
    worker_record_attempt(self, worker, outcome, nullptr, now);

    /* The current plan guarantees inputs only for tasks launched after `planned_at`. */
    if (task->id < self->run.planned_at)
        self->run.must_plan = true;
    bool remaining_never_started = outcome == TASK_FAILED || outcome == TASK_INPUT_LOST;
    for (size_t i = task->partition_count; i-- > task->finished_count;) {
        const task_partition *partition = &task->partitions[i];
        delete_written_blocks(self, slot, partition);
        owner->partitions[partition->partition].status = PARTITION_WAITING;
        owner->partitions[partition->partition].attempt_count -=
            remaining_never_started && i > task->finished_count;
        owner->running_count--;
        if (!self->run.must_plan)
            dispatch_requeue(self, owner, partition->partition);
    }
}

static void remove_worker(scheduler *self, uint32_t worker, task_outcome outcome, double now) {
    worker_slot *slot = &self->workers[worker];
    if (slot->status != WORKER_ABSENT && outcome != TASK_CANCELLED)
        history_add_loss(&self->history, worker, now);
    if (slot->status == WORKER_BUSY)
        worker_abandon_task(self, worker, outcome, now);
    else if (slot->status == WORKER_IDLE)
        remove_index(&self->idle, worker);
    slot->status = WORKER_ABSENT;
}

void worker_stop(scheduler *self, uint32_t worker, double now) {
    self->run.must_plan = true;
    remove_worker(self, worker, TASK_CANCELLED, now);
    add_index(&self->workers_to_stop, worker);
}

void scheduler_worker_crashed(scheduler *self, uint32_t worker, const char *cause, double now) {
    if (worker >= self->worker_count)
        return;
    const running_task *task = &self->workers[worker].task;
    bool was_busy = self->workers[worker].status == WORKER_BUSY;
    remove_worker(self, worker, TASK_CRASHED, now);
    if (was_busy) {
        history_set_task_failure(task->stage->metrics, cause);
        uint32_t partition = task->partitions[task->finished_count].partition;
        run_record_failure(self, &task->stage->partitions[partition], cause, false, now);
    }
}

void scheduler_worker_lost(scheduler *self, uint32_t worker, double now) {
    if (worker >= self->worker_count)
        return;
    self->run.must_plan = true;
    remove_worker(self, worker, TASK_WORKER_LOST, now);
    block_store_drop_worker(&self->store, worker);
}

void scheduler_host_lost(scheduler *self, uint32_t host, double now) {
    self->run.must_plan = true;
    for (uint32_t worker = 0; worker < self->worker_count; worker++)
        if (self->workers[worker].host == host)
            remove_worker(self, worker, TASK_WORKER_LOST, now);
    block_store_drop_host(&self->store, host);
}
