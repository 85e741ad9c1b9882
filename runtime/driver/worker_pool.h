/* The driver's table of hosts and workers, and the messages that it sends them.
 *
 * Host 0 is the driver's process. A worker keeps its number when its process is replaced. Messages
 * to one host arrive in order, so a task can be sent directly after the start request. */
#pragma once

#include "driver/result_queue.h"
#include "ipc/channel.h"

typedef struct pool_host {
    uint32_t number;
    char *name;
    channel *connection; /* nullptr once the host is lost */
    uint32_t first_worker;
    uint32_t worker_count;
    byte_buffer deletions; /* block ids for worker_pool_flush_deletions */
} pool_host;

/* The state of one worker process; cleared when the process exits. */
typedef struct worker_process {
    bool alive;
    int32_t pid;                        /* 0 until MESSAGE_WORKER_STARTED */
    uint32_t remaining_partition_count; /* in the current task */
    bool in_result_stage;
    uint64_t plan_versions[PLANS_PER_WORKER];
    uint32_t sent_plan_count;
    uint64_t environment_version;
    byte_buffer dropped_blocks; /* ids of deleted shared blocks, sent with the next task */
    result_frames result;       /* of the running partition */
    char *out_of_memory_message;
} worker_process;

typedef struct pool_worker {
    uint32_t number;
    pool_host *host;
    uint32_t generation;
    worker_process process;
} pool_worker;

/* A zero-initialised pool is empty. */
typedef struct worker_pool {
    pool_host **hosts;
    uint32_t host_count;
    pool_worker *workers;
    uint32_t worker_count;
    uint64_t worker_memory_limit; /* in bytes */
    byte_buffer environment;
    uint64_t environment_version;
    byte_buffer body; /* of the message being built */
} worker_pool;

/* Takes ownership of `connection`. Does not start the host's workers. May reallocate `workers`. */
pool_host *worker_pool_add_host(worker_pool *pool, const char *name, channel *connection,
                                uint32_t worker_count);

/* Closes the connection of `host`, and clears the process state of its workers. */
void worker_pool_disconnect_host(worker_pool *pool, pool_host *host);

/* Returns the worker that `message` refers to, or nullptr if that process exited or was
 * replaced. */
pool_worker *worker_pool_find_worker(worker_pool *pool, const pool_host *host,
                                     const message_header *message);

/* Requests a new process for `worker`. The supervisor first kills the current process, if any. */
void worker_pool_start_worker(pool_worker *worker);

/* Clears the state of the worker's process after it has exited. */
void worker_pool_clear_process(pool_worker *worker);

/* Whether any connected host has workers. */
bool worker_pool_has_workers(const worker_pool *pool);

/* Whether any worker_pool_start_worker request is still unanswered. */
bool worker_pool_is_starting(const worker_pool *pool);

/* Sets the opaque bytes that each worker receives with its next task. */
void worker_pool_set_environment(worker_pool *pool, const char *bytes, size_t size);

void worker_pool_launch_task(worker_pool *pool, pool_worker *worker, const task_launch *task);

/* Queues a deletion for worker_pool_flush_deletions. A shared block is deleted on every host. */
void worker_pool_delete_block(worker_pool *pool, block_location location, bool shared);
void worker_pool_flush_deletions(worker_pool *pool);
