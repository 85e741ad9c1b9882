/* Assigns waiting partitions to idle workers.
 *
 * Stages start in the order in which they became ready, each as soon as the previous stage has no
 * waiting partitions. A partition that reads cached blocks is queued for the host of those blocks.
 * A worker takes from another host's queue only if no idle worker has local work in that stage. */
#include "scheduler/scheduler_state.h"

#include "base/memory.h"
#include "scheduler/stage_plan.h"

#include <stdlib.h>

constexpr int ANY_HOST = 0; /* queue index; host h has queue h + 1 */
/* Maximum total input of the partitions that are grouped into one task. */
constexpr int MAX_GROUP_BYTES = 256 * 1024;
constexpr int MIN_FAST_STREAK = 16;
constexpr int FAST_GROUP_SIZE = 4;

static void enqueue_partition(stage *owner, partition_queue *queue, uint32_t partition) {
    *(queue->count++ > 0 ? &owner->partitions[queue->last].next : &queue->first) = partition;
    queue->last = partition;
}

static void dequeue_partition(const stage *owner, partition_queue *queue) {
    queue->first = owner->partitions[queue->first].next;
    queue->count--;
}

static const partition_dependencies *find_dependencies(scheduler *self, const stage *owner,
                                                       uint32_t partition) {
    partition_dependencies *dependencies = &self->run.graph.dependencies;
    partition_dependencies_find(dependencies, &owner->nodes, &(partition_span){partition, 1}, 1);
    return dependencies;
}

/* Returns the queue of the host with the largest cached block that `partition` reads, or else the
 * ANY_HOST queue. */
static partition_queue *choose_queue(scheduler *self, const stage *owner, uint32_t partition) {
    const stored_block *largest = nullptr;
    if (owner->queue_count > 1) {
        const partition_dependencies *dependencies = find_dependencies(self, owner, partition);
        for (size_t i = 0; i < dependencies->persisted_count; i++) {
            persisted_partition persisted = dependencies->persisted[i];
            const stored_block *block = rdd_cached_block(persisted.node, persisted.partition);
            if (block && (!largest || block->bytes > largest->bytes))
                largest = block;
        }
    }
    bool has_queue = largest && largest->host + 1 < owner->queue_count;
    return &owner->queues[has_queue ? largest->host + 1 : ANY_HOST];
}

void dispatch_open_stage(scheduler *self, stage *ready) {
    if (ready->waiting_count == 0 || (!ready->output && self->run.shuffles_only))
        return;
    bool uses_locality = self->host_count > 1 && ready->pinned_count > 0;
    free(ready->queues);
    ready->queue_count = uses_locality ? self->host_count + 1 : 1;
    ready->queues = memory_allocate_zeroed(ready->queue_count, sizeof *ready->queues);
    for (uint32_t p = 0; p < ready->root->partition_count; p++)
        if (ready->partitions[p].status == PARTITION_WAITING)
            enqueue_partition(ready, choose_queue(self, ready, p), p);
    stage_list_add(&self->run.ready, ready);
}

void dispatch_requeue(scheduler *self, stage *owner, uint32_t partition) {
    /* A retry goes to the front of the queue, so that a deterministic failure ends the job
     * early. */
    partition_queue *queue = choose_queue(self, owner, partition);
    owner->partitions[partition].next = queue->first;
    queue->first = partition;
    if (queue->count++ == 0)
        queue->last = partition;
    if (owner->waiting_count++ == 0)
        stage_list_add(&self->run.ready, owner);
}

static stage *find_ready_stage(active_run *run) {
    for (; run->next_ready < run->ready.count; run->next_ready++)
        if (run->ready.items[run->next_ready]->waiting_count > 0)
            return run->ready.items[run->next_ready];
    return nullptr;
}

/* Returns a non-empty queue, and moves the worker chosen for that queue to the end of `idle`. */
static partition_queue *match_worker(scheduler *self, const stage *owner) {
    uint32_t *idle = self->idle.items;
    size_t last = self->idle.count - 1;
    for (size_t i = last + 1; owner->queue_count > 1 && i-- > 0;) {
        uint32_t worker = idle[i];
        uint32_t local_queue = self->workers[worker].host + 1;
        if (local_queue < owner->queue_count && owner->queues[local_queue].count > 0) {
            idle[i] = idle[last];
            idle[last] = worker;
            return &owner->queues[local_queue];
        }
    }
    partition_queue *longest = &owner->queues[ANY_HOST];
    if (longest->count > 0)
        return longest;
    for (uint32_t i = 1; i < owner->queue_count; i++)
        if (owner->queues[i].count > longest->count)
            longest = &owner->queues[i];
    return longest;
}

static void add_cache_use(running_task *task, persisted_partition persisted, uint32_t host) {
    const stored_block *block = rdd_cached_block(persisted.node, persisted.partition);
    RESERVE(task->caches, task->cache_capacity, task->cache_count + 1);
    task->cache_sets = memory_reserve(task->cache_sets, &task->cache_set_capacity,
                                      task->cache_count + 1, sizeof(block_set *));
    task->cache_sets[task->cache_count] = persisted.node->stored;
    task->caches[task->cache_count++] =
        (cache_use){.rdd_id = persisted.node->id,
                    .partition = persisted.partition,
                    .block = block ? block->id : lineage_new_block_id(),
                    .host = block ? block->host : host,
                    .stored = block != nullptr};
}

static void add_partition(worker_slot *worker, uint32_t partition,
                          const partition_dependencies *dependencies) {
    running_task *task = &worker->task;
    stage *owner = task->stage;
    stage_partition *state = &owner->partitions[partition];
    state->status = PARTITION_RUNNING;
    owner->waiting_count--;
    owner->running_count++;
    RESERVE(task->partitions, task->partition_capacity, task->partition_count + 1);
    task->partitions[task->partition_count++] =
        (task_partition){.partition = partition,
                         .attempt = ++state->attempt_count,
                         .output_block = owner->output ? lineage_new_block_id() : 0,
                         .first_cache = (uint32_t)task->cache_count,
                         .cache_count = (uint32_t)dependencies->persisted_count,
                         .tracks_error_context = state->tracks_error_context};
    for (size_t i = 0; i < dependencies->persisted_count; i++)
        add_cache_use(task, dependencies->persisted[i], worker->host);
}

static size_t divide_rounding_up(size_t count, size_t divisor) {
    return (count + divisor - 1) / divisor;
}

/* A small input can still take long, so a task gets at most half of one worker's share of the
 * waiting partitions. Tasks therefore shrink towards the end of a stage, and workers finish
 * together. After MIN_FAST_STREAK partitions that each took less time than a task's messages, tasks
 * shrink only to FAST_GROUP_SIZE. */
static size_t compute_max_group_size(const scheduler *self, const stage *owner) {
    if (!self->groups_partitions)
        return 1;
    size_t half_share = divide_rounding_up(owner->waiting_count, 2 * self->worker_count);
    size_t fair_share =
        divide_rounding_up(owner->waiting_count + owner->running_count, self->worker_count);
    size_t min_size = self->fast_partition_streak >= MIN_FAST_STREAK
                          ? MIN_OF(fair_share, (size_t)FAST_GROUP_SIZE)
                          : 1;
    return MAX_OF(half_share, min_size);
}

/* A retried partition gets its own task, so that a crash is attributed to the right partition. */
static void fill_task(scheduler *self, worker_slot *worker, partition_queue *queue) {
    running_task *task = &worker->task;
    stage *owner = task->stage;
    size_t limit = compute_max_group_size(self, owner);
    double bytes = 0;
    while (queue->count > 0 && task->partition_count < limit && bytes <= MAX_GROUP_BYTES) {
        uint32_t partition = queue->first;
        bool is_retry = owner->partitions[partition].attempt_count > 0;
        const partition_dependencies *dependencies = find_dependencies(self, owner, partition);
        bytes += dependencies->bytes;
        if (task->partition_count > 0 && (is_retry || bytes > MAX_GROUP_BYTES))
            return;
        dequeue_partition(owner, queue);
        add_partition(worker, partition, dependencies);
        if (is_retry)
            return;
    }
}

static slice get_encoded_plan(const active_run *run, stage *owner) {
    if (owner->plan.size == 0) {
        stage_plan plan = {.id = owner->id, .root = owner->root, .output = owner->output};
        if (!owner->output)
            plan.action = run->action;
        stage_plan_encode(&plan, &owner->plan);
        owner->plan_version = lineage_next_timestamp();
    }
    return (slice){owner->plan.data, (uint32_t)owner->plan.size};
}

bool dispatch_launch(scheduler *self, scheduler_command *command, double now) {
    stage *owner = find_ready_stage(&self->run);
    if (!owner || self->idle.count == 0)
        return false;
    partition_queue *queue = match_worker(self, owner);
    uint32_t worker_index = self->idle.items[--self->idle.count];
    worker_slot *worker = &self->workers[worker_index];
    worker->status = WORKER_BUSY;

    running_task *task = &worker->task;
    task->stage = owner;
    task->id = lineage_next_timestamp();
    task->drop_count_at_launch = self->store.drop_count;
    task->partition_started = now;
    task->finished_count = 0;
    task->partition_count = task->cache_count = 0;
    fill_task(self, worker, queue);
    if (owner->metrics->launch_count++ == 0)
        owner->metrics->started = owner->metrics->ended = now;

    slice plan = get_encoded_plan(&self->run, owner);
    *command = (scheduler_command){.kind = COMMAND_LAUNCH, .worker = worker_index};
    command->task = (task_launch){.id = task->id,
                                  .stage_id = owner->id,
                                  .is_result = !owner->output,
                                  .plan_version = owner->plan_version,
                                  .plan = plan,
                                  .partitions = task->partitions,
                                  .partition_count = (uint32_t)task->partition_count,
                                  .caches = task->caches,
                                  .cache_count = (uint32_t)task->cache_count};
    return true;
}
