/* The C functions of the worker's main loop, which is written in Lua:
 *
 *   worker_start
 *   loop:  worker_next_task
 *          per partition:  worker_begin_partition, compute with task.h, then
 *                          worker_finish_partition, or worker_fail_partition to end the task */
#pragma once

#include "base/error.h"
#include "base/ffi.h"
#include "scheduler/scheduler.h"

typedef struct worker_task {
    uint64_t worker_memory_limit;
    /* plan cache index: store `plan`, or look it up if `plan` is empty */
    uint32_t plan_index;
    slice plan;
    slice environment; /* empty if unchanged */
    const uint64_t *dropped_blocks;
    uint32_t dropped_count;
    const task_partition *partitions;
    uint32_t partition_count;
} worker_task;

/* Takes the supervisor's command-line arguments. Fails if no supervisor started this process. */
NODISCARD bool worker_start(const char *directory, uint32_t host, int32_t block_store_descriptor);

NODISCARD bool worker_change_directory(const char *working_directory);

/* Waits for the next task, which is valid until the next call. */
const worker_task *worker_next_task();

/* Starts the task's partition at `index`. Returns its counters, which the caller may increment. */
task_counters *worker_begin_partition(uint32_t index);

/* `reports` are opaque bytes for the driver. Fails if the partition encountered a lost block. */
NODISCARD bool worker_finish_partition(const char *reports, size_t size);

void worker_fail_partition(error_kind kind, const char *message);

/* Reports to the driver that the Lua heap exceeded `limit` bytes, and exits. */
void worker_exit_on_heap_limit(size_t limit);
