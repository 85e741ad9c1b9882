/* Tracks hosts and worker processes, and encodes task and deletion messages. */
#include "driver/worker_pool.h"

#include "base/memory.h"

#include <stdlib.h>

pool_host *worker_pool_add_host(worker_pool *pool, const char *name, channel *connection,
                                uint32_t worker_count) {
    pool_host *host = NEW(pool_host);
    *host = (pool_host){
        .number = pool->host_count,
        .name = memory_format("%s", name),
        .connection = connection,
        .first_worker = pool->worker_count,
        .worker_count = worker_count,
    };
    pool->hosts = memory_resize(pool->hosts, ++pool->host_count * sizeof(pool_host *));
    pool->hosts[host->number] = host;
    pool->worker_count += worker_count;
    pool->workers = memory_resize(pool->workers, pool->worker_count * sizeof *pool->workers);
    for (uint32_t number = host->first_worker; number < pool->worker_count; number++)
        pool->workers[number] = (pool_worker){.number = number, .host = host};
    return host;
}

void worker_pool_disconnect_host(worker_pool *pool, pool_host *host) {
    channel_close(host->connection);
    host->connection = nullptr;
    for (uint32_t slot = 0; slot < host->worker_count; slot++)
        worker_pool_clear_process(&pool->workers[host->first_worker + slot]);
}

pool_worker *worker_pool_find_worker(worker_pool *pool, const pool_host *host,
                                     const message_header *message) {
    pool_worker *worker = &pool->workers[host->first_worker + message->slot];
    return worker->process.alive && worker->generation == message->generation ? worker : nullptr;
}

static void send_to_worker(const pool_worker *worker, message_type type, const byte_buffer *body) {
    uint32_t slot = worker->number - worker->host->first_worker;
    message_header header = {(uint32_t)body->size, type, slot, worker->generation};
    channel_send(worker->host->connection, header, body->data);
}

void worker_pool_start_worker(pool_worker *worker) {
    worker_pool_clear_process(worker);
    worker->generation++;
    worker->process.alive = true;
    send_to_worker(worker, MESSAGE_START_WORKER, &(byte_buffer){});
}

void worker_pool_clear_process(pool_worker *worker) {
    byte_buffer_free(&worker->process.dropped_blocks);
    result_frames_free(&worker->process.result);
    free(worker->process.out_of_memory_message);
    worker->process = (worker_process){};
}

bool worker_pool_has_workers(const worker_pool *pool) {
    for (uint32_t i = 0; i < pool->host_count; i++)
        if (pool->hosts[i]->connection && pool->hosts[i]->worker_count > 0)
            return true;
    return false;
}

bool worker_pool_is_starting(const worker_pool *pool) {
    for (uint32_t i = 0; i < pool->worker_count; i++)
        if (pool->workers[i].process.alive && pool->workers[i].process.pid == 0)
            return true;
    return false;
}

void worker_pool_set_environment(worker_pool *pool, const char *bytes, size_t size) {
    pool->environment.size = 0;
    byte_buffer_append(&pool->environment, bytes, size);
    pool->environment_version++;
}

/* Sets `plan_index` to the worker's cache entry for the plan. On a miss, replaces the oldest entry
 * and sets `plan_size`, so that the plan is sent. */
static void assign_plan_index(worker_process *process, const task_launch *task,
                              task_message *fields) {
    for (uint32_t i = 0; i < MIN_OF(process->sent_plan_count, PLANS_PER_WORKER); i++) {
        if (process->plan_versions[i] == task->plan_version) {
            fields->plan_index = i;
            return;
        }
    }
    fields->plan_index = process->sent_plan_count++ % PLANS_PER_WORKER;
    fields->plan_size = task->plan.size;
    process->plan_versions[fields->plan_index] = task->plan_version;
}

void worker_pool_launch_task(worker_pool *pool, pool_worker *worker, const task_launch *task) {
    worker_process *process = &worker->process;
    bool has_environment = process->environment_version == pool->environment_version;
    task_message fields = {
        .id = task->id,
        .worker_memory_limit = pool->worker_memory_limit,
        .partition_count = task->partition_count,
        .cache_count = task->cache_count,
        .dropped_count = (uint32_t)(process->dropped_blocks.size / sizeof(uint64_t)),
        .environment_size = has_environment ? 0 : (uint32_t)pool->environment.size,
    };
    assign_plan_index(process, task, &fields);

    byte_buffer *body = &pool->body;
    body->size = 0;
    byte_buffer_append(body, &fields, sizeof fields);
    byte_buffer_append(body, task->partitions, task->partition_count * sizeof *task->partitions);
    byte_buffer_append(body, task->caches, task->cache_count * sizeof *task->caches);
    byte_buffer_append(body, process->dropped_blocks.data, process->dropped_blocks.size);
    byte_buffer_append(body, task->plan.data, fields.plan_size);
    byte_buffer_append(body, pool->environment.data, fields.environment_size);
    send_to_worker(worker, MESSAGE_TASK, body);

    process->remaining_partition_count = task->partition_count;
    process->in_result_stage = task->is_result;
    process->environment_version = pool->environment_version;
    process->dropped_blocks.size = 0;
}

void worker_pool_delete_block(worker_pool *pool, block_location location, bool shared) {
    if (!shared) {
        byte_buffer_append(&pool->hosts[location.host]->deletions, &location.block,
                           sizeof location.block);
        return;
    }
    for (uint32_t i = 0; i < pool->host_count; i++)
        byte_buffer_append(&pool->hosts[i]->deletions, &location.block, sizeof location.block);
    for (uint32_t i = 0; i < pool->worker_count; i++) {
        worker_process *process = &pool->workers[i].process;
        if (process->sent_plan_count > 0)
            byte_buffer_append(&process->dropped_blocks, &location.block, sizeof location.block);
    }
}

void worker_pool_flush_deletions(worker_pool *pool) {
    for (uint32_t i = 0; i < pool->host_count; i++) {
        pool_host *host = pool->hosts[i];
        message_header header = {.size = (uint32_t)host->deletions.size, MESSAGE_DELETE_BLOCKS};
        if (host->connection && header.size > 0)
            channel_send(host->connection, header, host->deletions.data);
        host->deletions.size = 0;
    }
}
