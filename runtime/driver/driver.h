/* The driver's event loop: executes the scheduler's commands, and passes it the supervisors'
 * reports. There is one driver per process. The loop has no thread and runs only inside these
 * calls, so a task needs no thread switch.
 *
 *   driver_start
 *   per run:  driver_begin_run, driver_wait until DRIVER_END or an early stop, driver_end_run */
#pragma once

#include "base/error.h"
#include "base/ffi.h"
#include "scheduler/scheduler.h"

typedef struct driver_options {
    const char *directory;        /* holds block files */
    uint32_t worker_count;        /* on this machine */
    uint64_t memory;              /* maximum bytes of a run's results */
    uint64_t worker_memory_limit; /* in bytes */
    uint64_t cache_budget;        /* bytes per host */
} driver_options;

/* Starts the first worker; the others start on demand, and all are stopped at exit. Returns the
 * scheduler, or nullptr on failure. */
scheduler *driver_start(const driver_options *options);

/* Sets the opaque bytes that each worker receives with its next task. */
void driver_set_environment(const char *bytes, size_t size);

/* Deletes the blocks that the lineage has released, and starts every worker that has no process. */
void driver_perform_maintenance();

/* Runs */

typedef enum driver_event_kind {
    DRIVER_RESULT, /* a `frame` of `partition`, in the order of the request */
    DRIVER_TICK,   /* about ten times a second */
    DRIVER_END,    /* with a `message` unless the run succeeded */
} driver_event_kind;

typedef struct driver_event {
    driver_event_kind kind;
    uint32_t partition;
    const byte_buffer *frame;
    uint64_t remaining_bytes; /* size of this and the partition's later frames */
    const char *message;
    error_kind error;
    bool from_task; /* a task raised `message`, so it includes a source location */
} driver_event;

void driver_begin_run(uint32_t job, const run_request *request);

/* Waits for the next event, which is valid until the next call. */
const driver_event *driver_wait();

/* Fails the run because its result exceeds the memory budget, even if all tasks have finished. */
void driver_reject_result();

/* Cancels the run if it is active, and waits for its tasks to stop. Returns the concatenated
 * reports of the finished partitions, which are valid until the next run. */
const byte_buffer *driver_end_run();

/* Workers, which are numbered from 0 */

typedef struct worker_info {
    int32_t pid; /* 0 without a process, as after a host loss */
    const char *host;
} worker_info;

uint32_t driver_worker_count();
worker_info driver_describe_worker(uint32_t number);

/* Kills the worker, drops its blocks, and waits for the replacement process. */
void driver_kill_worker(uint32_t number);
