/* The scheduler's state, shared by four files:
 *
 *   scheduler.c         jobs, runs and the order of commands
 *   dispatch.c          assignment of waiting partitions to idle workers
 *   worker_lifecycle.c  worker registration and loss, and abandoned tasks
 *   task_completion.c   partition success and failure
 *
 * Without failures, each event takes constant time. A loss only sets `must_plan`, and the run is
 * replanned before the next command. */
#pragma once

#include "scheduler/block_store.h"
#include "scheduler/scheduler.h"
#include "scheduler/stage_graph.h"

typedef struct running_task {
    stage *stage;
    uint64_t id; /* the launch timestamp, from lineage_next_timestamp */
    uint64_t drop_count_at_launch;
    double partition_started;
    uint32_t finished_count; /* also the index of the current partition */
    task_partition *partitions;
    size_t partition_count;
    size_t partition_capacity;
    cache_use *caches;
    size_t cache_count;
    size_t cache_capacity;
    block_set **cache_sets; /* one for each of `caches` */
    size_t cache_set_capacity;
} running_task;

typedef enum worker_status {
    WORKER_ABSENT,
    WORKER_IDLE,
    WORKER_BUSY,
} worker_status;

typedef struct worker_slot {
    worker_status status;
    uint32_t host;
    running_task task;
} worker_slot;

typedef struct index_list {
    uint32_t *items;
    size_t count;
    size_t capacity;
} index_list;

typedef struct active_run {
    job_metrics *job; /* nullptr between runs */
    stage_graph graph;
    lineage_plan action;
    bool shuffles_only;
    bool must_plan;
    uint64_t planned_at;
    stage_list ready; /* runnable stages, oldest first, from index `next_ready` */
    size_t next_ready;
} active_run;

struct scheduler {
    block_store store;
    job_history history;
    active_run run;
    bool groups_partitions;
    uint64_t fast_partition_streak; /* latest consecutive partitions under FAST_PARTITION_SECONDS */

    worker_slot *workers;
    size_t worker_count;
    uint32_t host_count;
    index_list idle;
    index_list workers_to_stop;

    bool must_report_end;
    run_outcome outcome;
    char *message;
    uint32_t failure_count;
};

/* scheduler.c */

/* Takes ownership of `message`. */
void run_end(scheduler *self, run_outcome outcome, char *message, double now);

/* Unpins the cache block sets of `finished`, so that they can be evicted. */
void run_unpin_caches(stage *finished);

/* dispatch.c */

/* Queues the waiting partitions of `ready`, whose parents must be complete. */
void dispatch_open_stage(scheduler *self, stage *ready);

/* Requeues `partition` without replanning. dispatch_open_stage must have been called on `owner`. */
void dispatch_requeue(scheduler *self, stage *owner, uint32_t partition);

NODISCARD bool dispatch_launch(scheduler *self, scheduler_command *command, double now);

/* worker_lifecycle.c */

void worker_set_idle(scheduler *self, uint32_t worker);

/* Adds the attempt at the worker's current partition to the job history. */
void worker_record_attempt(scheduler *self, uint32_t worker, task_outcome outcome,
                           const task_counters *counters, double now);

/* Marks the unfinished partitions of the worker's task as waiting again. */
void worker_abandon_task(scheduler *self, uint32_t worker, task_outcome outcome, double now);

/* Cancels the worker's task, and queues a COMMAND_STOP_WORKER. */
void worker_stop(scheduler *self, uint32_t worker, double now);

/* Counts a failure of a partition. Ends the run if `fatal`, or at SCHEDULER_MAX_FAILURES. */
void run_record_failure(scheduler *self, stage_partition *state, const char *message, bool fatal,
                        double now);
