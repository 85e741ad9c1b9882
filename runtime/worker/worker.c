/* Decodes task messages, and reports the outcome of each partition. */
#include "worker/worker.h"

#include "base/child_process.h"
#include "base/clock.h"
#include "base/memory.h"
#include "storage/shared_memory_block_store.h"
#include "storage/spill.h"
#include "worker/partition_attempt.h"
#include "worker/supervisor_connection.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static byte_buffer task_bytes;
static worker_task task;
static uint64_t task_id;
static cache_use *task_caches;

static partition_attempt current_attempt;
static double partition_started;
static uint64_t spilled_before;

partition_attempt *partition_attempt_get() {
    return &current_attempt;
}

static int compare_cache_uses(const void *left, const void *right) {
    const cache_use *a = left;
    const cache_use *b = right;
    if (a->rdd_id != b->rdd_id)
        return a->rdd_id < b->rdd_id ? -1 : 1;
    return (a->partition > b->partition) - (a->partition < b->partition);
}

cache_use *partition_attempt_find_cache(uint32_t rdd_id, uint32_t partition) {
    cache_use key = {.rdd_id = rdd_id, .partition = partition};
    return bsearch(&key, current_attempt.caches, current_attempt.partition->cache_count, sizeof key,
                   compare_cache_uses);
}

bool worker_start(const char *directory, uint32_t host, int32_t block_store_descriptor) {
    struct stat connection_status;
    if (fstat(CHILD_SUPERVISOR_DESCRIPTOR, &connection_status) != 0 ||
        !S_ISSOCK(connection_status.st_mode))
        return error_set(ERROR_INPUT, "only Sinter itself can start a worker");
    fcntl(CHILD_SUPERVISOR_DESCRIPTOR, F_SETFD, FD_CLOEXEC);
    child_process_exit_with_parent();
    prctl(PR_SET_NAME, "sinter");
    (void)setvbuf(stdout, nullptr, _IOLBF, 0);
    current_attempt.directory = memory_format("%s", directory);
    current_attempt.host = host;
    spill_set_directory(current_attempt.directory);
    return shared_memory_block_store_attach(block_store_descriptor);
}

bool worker_change_directory(const char *working_directory) {
    return chdir(working_directory) == 0 ||
           error_set_from_errno("a worker cannot change to the driver's working directory %s",
                                working_directory);
}

const worker_task *worker_next_task() {
    /* Skip replies to fetches that an earlier task abandoned. */
    const message_header *message = supervisor_connection_receive(&task_bytes);
    while (message->type != MESSAGE_TASK)
        message = supervisor_connection_receive(&task_bytes);
    const char *cursor = message_body(message);
    const task_message *fields = message_take(&cursor, sizeof *fields);
    task_id = fields->id;
    task = (worker_task){
        .worker_memory_limit = fields->worker_memory_limit,
        .plan_index = fields->plan_index,
        .plan.size = fields->plan_size,
        .environment.size = fields->environment_size,
        .dropped_count = fields->dropped_count,
        .partition_count = fields->partition_count,
    };
    task.partitions = message_take(&cursor, fields->partition_count * sizeof *task.partitions);
    task_caches = (cache_use *)message_take(&cursor, fields->cache_count * sizeof *task_caches);
    task.dropped_blocks = message_take(&cursor, fields->dropped_count * sizeof(uint64_t));
    task.plan.data = message_take(&cursor, fields->plan_size);
    task.environment.data = message_take(&cursor, fields->environment_size);
    return &task;
}

task_counters *worker_begin_partition(uint32_t index) {
    current_attempt.partition = &task.partitions[index];
    current_attempt.caches = task_caches + current_attempt.partition->first_cache;
    qsort(current_attempt.caches, current_attempt.partition->cache_count, sizeof(cache_use),
          compare_cache_uses);
    current_attempt.counters = (task_counters){};
    current_attempt.checksum = 0;
    current_attempt.reducer_bytes.size = 0;
    current_attempt.cached_blocks.size = 0;
    current_attempt.lost_blocks.size = 0;
    spilled_before = spill_total_bytes();
    partition_started = clock_get_seconds();
    return &current_attempt.counters;
}

static void append_buffer(byte_buffer *body, const byte_buffer *items) {
    byte_buffer_append(body, items->data, items->size);
}

/* Flushes immediately, so that a later crash is attributed to the right partition. */
static void send_partition_end() {
    (void)fflush(stdout);
    supervisor_connection_end_message();
    supervisor_connection_flush();
}

bool worker_finish_partition(const char *reports, size_t size) {
    if (current_attempt.lost_blocks.size > 0)
        return error_set(ERROR_BLOCK_LOST, "a block is missing or damaged");
    current_attempt.counters.seconds = clock_get_seconds() - partition_started;
    current_attempt.counters.spilled_bytes = (double)(spill_total_bytes() - spilled_before);
    finished_message fields = {
        .task = task_id,
        .counters = current_attempt.counters,
        .checksum = current_attempt.checksum,
        .partition = current_attempt.partition->partition,
        .reducer_count = (uint32_t)(current_attempt.reducer_bytes.size / sizeof(uint64_t)),
        .cached_count = (uint32_t)(current_attempt.cached_blocks.size / sizeof(written_block)),
        .reports_size = (uint32_t)size,
    };
    byte_buffer *body = supervisor_connection_begin_message(MESSAGE_FINISHED);
    byte_buffer_append(body, &fields, sizeof fields);
    append_buffer(body, &current_attempt.reducer_bytes);
    append_buffer(body, &current_attempt.cached_blocks);
    byte_buffer_append(body, reports, size);
    send_partition_end();
    return true;
}

void worker_fail_partition(error_kind kind, const char *message) {
    uint32_t lost_count = (uint32_t)(current_attempt.lost_blocks.size / sizeof(uint64_t));
    failed_message fields = {task_id, lost_count > 0 ? ERROR_BLOCK_LOST : kind, lost_count};
    byte_buffer *body = supervisor_connection_begin_message(MESSAGE_FAILED);
    byte_buffer_append(body, &fields, sizeof fields);
    append_buffer(body, &current_attempt.lost_blocks);
    byte_buffer_append(body, message, strlen(message) + 1);
    send_partition_end();
}

void worker_exit_on_heap_limit(size_t limit) {
    byte_buffer *body = supervisor_connection_begin_message(MESSAGE_OUT_OF_MEMORY);
    byte_buffer_format(body,
                       "the Lua heap exceeded the worker's %zu MB share of memory; hold less at "
                       "once (reduceByKey or aggregateByKey rather than groupByKey, an iterator "
                       "rather than a list), use more partitions, or raise --memory",
                       limit >> 20);
    byte_buffer_append(body, "", 1);
    send_partition_end();
    _exit(EXIT_FAILURE);
}
