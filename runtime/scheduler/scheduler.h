/* Decides where and when each partition runs, and what to recompute after a loss.
 *
 * The scheduler is a state machine without I/O or a clock, and runs on the thread that owns the
 * lineage. After reporting an event or releasing lineage, the caller calls scheduler_next_command
 * until it returns false. `now` is in seconds.
 *
 *   scheduler_begin_job                        once per action
 *     scheduler_start_run ... COMMAND_END_RUN  any number of runs, one at a time
 *   scheduler_end_job
 *
 * The scheduler assigns the id of every block that a task writes, and decides when to delete it.
 * Workers and hosts are small integers that the caller chooses and may reuse. The driver is on host
 * 0. The lineage of a run must not be modified until the run ends. */
#pragma once

#include "base/ffi.h"
#include "lineage/lineage.h"
#include "scheduler/history.h"

enum {
    SCHEDULER_MAX_FAILURES = 4
};

typedef struct scheduler scheduler;

/* `cache_budget` bounds the bytes of STORAGE_MEMORY_ONLY blocks on each host. */
NODISCARD scheduler *scheduler_create(uint64_t cache_budget);
void scheduler_destroy(scheduler *self);

/* Jobs and runs */

typedef struct run_request {
    rdd *target;
    const uint32_t *partitions; /* distinct; nullptr for all */
    uint32_t partition_count;
    lineage_plan action;
    bool shuffles_only; /* runs every stage except the result stage */
} run_request;

/* Returns the job's id. */
uint32_t scheduler_begin_job(scheduler *self, const char *action, const char *call_site,
                             double now);

/* `failure` is nullptr if the job succeeded. */
void scheduler_end_job(scheduler *self, uint32_t job, const char *failure, double now);

/* Copies the request. */
void scheduler_start_run(scheduler *self, uint32_t job, const run_request *request, double now);

/* Ends the active run, if any, with RUN_CANCELLED. */
void scheduler_cancel_run(scheduler *self, const char *reason, double now);

const job_history *scheduler_history(const scheduler *self);

/* The bytes in all stored shuffle and cache blocks. */
uint64_t scheduler_stored_bytes(const scheduler *self);

/* Commands */

/* A partition of a persisted RDD that a task reads or computes. */
typedef struct cache_use {
    uint32_t rdd_id;
    uint32_t partition;
    uint64_t block;
    uint32_t host;
    bool stored;  /* true: read `block`; false: compute the partition and write `block` */
    bool claimed; /* set by the worker once a writer has been created */
} cache_use;

typedef struct task_partition {
    uint32_t partition;
    uint32_t attempt;      /* from 1 */
    uint64_t output_block; /* output of a map stage */
    uint32_t first_cache;  /* start index in the task's `caches` */
    uint32_t cache_count;
    /* Set after an attempt raised an error: track records for the error message. */
    bool tracks_error_context;
} task_partition;

/* Partitions of one stage that one worker runs in order, stopping at the first failure. */
typedef struct task_launch {
    uint64_t id;
    uint32_t stage_id;
    bool is_result;
    uint64_t plan_version; /* a worker that has this version needs no `plan` */
    slice plan;            /* for stage_plan_decode */
    const task_partition *partitions;
    uint32_t partition_count;
    const cache_use *caches;
    uint32_t cache_count;
} task_launch;

typedef enum run_outcome {
    RUN_SUCCEEDED,
    RUN_FAILED,
    RUN_CANCELLED,
} run_outcome;

typedef enum command_kind {
    COMMAND_LAUNCH,       /* `task` on `worker` */
    COMMAND_STOP_WORKER,  /* kill `worker`, keep its blocks, report its replacement ready */
    COMMAND_DELETE_BLOCK, /* `block`, which may never have been written */
    COMMAND_END_RUN,      /* `outcome`; on failure also `message` and `failure_count` */
} command_kind;

/* The pointers in a command are valid until the next scheduler call. */
typedef struct scheduler_command {
    command_kind kind;
    uint32_t worker;
    task_launch task;
    block_location block;
    bool shared; /* `block` is a shared block, so any host may have a copy */
    run_outcome outcome;
    const char *message;    /* if a task reached the failure limit, its last error message */
    uint32_t failure_count; /* that task's failure count; 0 if the run ended otherwise */
} scheduler_command;

NODISCARD bool scheduler_next_command(scheduler *self, scheduler_command *command, double now);

/* Events */

/* `worker` can accept a task: it is new, or replaces a crashed, lost or stopped process. */
void scheduler_worker_ready(scheduler *self, uint32_t worker, uint32_t host);

/* The process of `worker` died. Its blocks remain, and its running partition counts one failure. */
void scheduler_worker_crashed(scheduler *self, uint32_t worker, const char *cause, double now);

/* `worker` is lost with all blocks written under its index. No partition counts a failure. */
void scheduler_worker_lost(scheduler *self, uint32_t worker, double now);

/* Like scheduler_worker_lost, for all workers and blocks of `host`. */
void scheduler_host_lost(scheduler *self, uint32_t host, double now);

typedef struct written_block {
    uint64_t block;
    uint64_t bytes;
} written_block;

typedef struct partition_report {
    uint32_t partition;
    task_counters counters;
    uint64_t checksum;             /* of a map output; equal for equal records */
    const uint64_t *reducer_bytes; /* map output size per reducer */
    const written_block *cached;   /* the cache blocks that were completely written */
    uint32_t cached_count;
} partition_report;

/* The current partition of `task` succeeded; after the last partition, `worker` is idle. Returns
 * false for a stale or duplicate report, whose result and accumulator updates the caller must
 * discard. */
bool scheduler_partition_finished(scheduler *self, uint32_t worker, uint64_t task,
                                  const partition_report *report, double now);

typedef struct task_failure {
    const char *message;
    const uint64_t *lost_blocks; /* blocks that the task found missing or damaged */
    uint32_t lost_count;
    bool fatal; /* not retryable: the run ends immediately */
} task_failure;

/* The current partition of `task` failed, the later partitions did not start, and `worker` is
 * idle. */
void scheduler_task_failed(scheduler *self, uint32_t worker, uint64_t task,
                           const task_failure *failure, double now);
