/* The driver's event loop, worker startup and run lifecycle. */
#include "driver/driver_state.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/system_resources.h"
#include "supervisor/supervisor.h"

#include <event2/event.h>
#include <limits.h>
#include <stdlib.h>

constexpr int TICK_MICROSECONDS = 100 * 1000;
constexpr int ALL_WORKERS = INT_MAX;

static driver_state driver;
static supervisor *local_supervisor;

driver_state *driver_get() {
    return &driver;
}

/* Commands */

void driver_start_worker(pool_worker *worker) {
    worker_pool_start_worker(worker);
    scheduler_worker_ready(driver.scheduler, worker->number, worker->host->number);
}

static void record_run_end(const scheduler_command *end) {
    driver_run *run = &driver.run;
    run->active = false;
    if (end->outcome == RUN_SUCCEEDED)
        return;
    run->from_task = run->from_task && end->failure_count > 0;
    run->failure =
        end->failure_count > 1 && !run->from_task
            ? memory_format("%s\n  the task failed %u times", end->message, end->failure_count)
            : memory_format("%s", end->message);
}

static void execute_command(const scheduler_command *command) {
    switch (command->kind) {
    case COMMAND_LAUNCH:
        worker_pool_launch_task(&driver.pool, &driver.pool.workers[command->worker],
                                &command->task);
        break;
    case COMMAND_STOP_WORKER:
        if (driver.pool.workers[command->worker].host->connection)
            driver_start_worker(&driver.pool.workers[command->worker]);
        break;
    case COMMAND_DELETE_BLOCK:
        worker_pool_delete_block(&driver.pool, command->block, command->shared);
        break;
    case COMMAND_END_RUN:
        record_run_end(command);
        break;
    }
}

void driver_dispatch() {
    double now = clock_get_seconds();
    for (scheduler_command command; scheduler_next_command(driver.scheduler, &command, now);)
        execute_command(&command);
    worker_pool_flush_deletions(&driver.pool);
}

void driver_abort_run(error_kind error, const char *message) {
    if (!driver.run.active)
        return;
    driver.run.error = error;
    scheduler_cancel_run(driver.scheduler, message, clock_get_seconds());
    driver_dispatch();
}

/* Event loop */

static void start_missing_workers(uint32_t requested_count) {
    driver.requested_worker_count = MAX_OF(driver.requested_worker_count, requested_count);
    for (uint32_t i = 0; i < MIN_OF(driver.requested_worker_count, driver.pool.worker_count); i++) {
        pool_worker *worker = &driver.pool.workers[i];
        if (!worker->process.alive && worker->host->connection)
            driver_start_worker(worker);
    }
}

static void on_tick(evutil_socket_t socket, short events, void *context) {
    (void)socket, (void)events, (void)context;
    driver.ticked = true;
    if (!driver.run.active)
        return;
    start_missing_workers(ALL_WORKERS);
    driver_dispatch();
    if (!worker_pool_has_workers(&driver.pool))
        driver_abort_run(ERROR_IO, "every node of the allocation has been lost");
}

static void poll_events() {
    event_base_loop(driver.loop, EVLOOP_ONCE | EVLOOP_NONBLOCK);
}

/* When a supervisor reports a worker as started, the previous process in that slot has exited. */
static void wait_for_starting_workers() {
    poll_events();
    while (worker_pool_is_starting(&driver.pool) && !interrupt_is_pending())
        event_base_loop(driver.loop, EVLOOP_ONCE);
}

void driver_perform_maintenance() {
    poll_events();
    start_missing_workers(ALL_WORKERS);
    driver_dispatch();
    wait_for_starting_workers();
}

static void forward_to_supervisor(void *owner, const message_header *message) {
    supervisor_handle_message(owner, message);
}

static void add_local_host(const driver_options *options) {
    static const channel_handlers driver_end = {.receive = driver_receive};
    static const channel_handlers supervisor_end = {.receive = forward_to_supervisor};
    channel *ends[2];
    channel_create_pair(driver.loop, ends);
    pool_host *host =
        worker_pool_add_host(&driver.pool, system_get_host_name(), ends[0], options->worker_count);
    local_supervisor = supervisor_create(driver.loop, ends[1], options->directory, host->number,
                                         host->worker_count);
    channel_listen(ends[0], &driver_end, host);
    channel_listen(ends[1], &supervisor_end, local_supervisor);
}

static void stop_workers() {
    supervisor_destroy(local_supervisor);
}

struct event_base *driver_get_loop() {
    if (driver.loop)
        return driver.loop;
    driver.loop = event_base_new();
    if (driver.loop)
        event_add(event_new(driver.loop, -1, EV_PERSIST, on_tick, nullptr),
                  &(struct timeval){.tv_usec = TICK_MICROSECONDS});
    else
        error_set_from_errno("cannot create an event loop");
    return driver.loop;
}

scheduler *driver_start(const driver_options *options) {
    if (!driver_get_loop())
        return nullptr;
    driver.scheduler = scheduler_create(options->cache_budget);
    driver.memory = options->memory;
    driver.pool.worker_memory_limit = options->worker_memory_limit;
    add_local_host(options);
    (void)atexit(stop_workers);
    start_missing_workers(options->worker_count > 0 ? 1 : ALL_WORKERS);
    wait_for_starting_workers();
    return driver.scheduler;
}

void driver_set_environment(const char *bytes, size_t size) {
    worker_pool_set_environment(&driver.pool, bytes, size);
}

/* Runs */

/* A run starts at most one worker per partition of its widest RDD. The next tick starts the
 * rest. */
static uint32_t count_required_workers(rdd *target) {
    if (driver.requested_worker_count >= driver.pool.worker_count)
        return ALL_WORKERS;
    lineage_list ancestors = {};
    lineage_find_ancestors(target, &ancestors);
    uint32_t max_partition_count = 0;
    for (size_t i = 0; i < ancestors.count; i++)
        if (ancestors.items[i]->type == LINEAGE_RDD)
            max_partition_count =
                MAX_OF(max_partition_count, ((const rdd *)ancestors.items[i])->partition_count);
    lineage_list_free(&ancestors);
    return max_partition_count;
}

void driver_begin_run(uint32_t job, const run_request *request) {
    /* Detect workers that died between runs, so that their exit does not count as a task
     * failure. */
    poll_events();
    start_missing_workers(count_required_workers(request->target));

    driver_run *run = &driver.run;
    free(run->failure);
    byte_buffer_free(&run->reports);
    *run = (driver_run){.active = true, .error = ERROR_IO};
    run->results = result_queue_create(request->target->partition_count, request->partitions,
                                       request->partition_count);
    driver.ticked = false;
    scheduler_start_run(driver.scheduler, job, request, clock_get_seconds());
    driver_dispatch();
}

static bool get_next_event(driver_event *event) {
    const driver_run *run = &driver.run;
    const byte_buffer *frame =
        run->failure ? nullptr
                     : result_queue_take(run->results, &event->partition, &event->remaining_bytes);
    if (frame) {
        event->frame = frame;
        event->kind = DRIVER_RESULT;
    } else if (!run->active) {
        *event = (driver_event){DRIVER_END, .message = run->failure, .error = run->error,
                                .from_task = run->from_task};
    } else if (driver.ticked) {
        driver.ticked = false;
        event->kind = DRIVER_TICK;
    } else {
        return false;
    }
    return true;
}

const driver_event *driver_wait() {
    static driver_event event;
    while (!get_next_event(&event))
        event_base_loop(driver.loop, EVLOOP_ONCE);
    return &event;
}

const byte_buffer *driver_end_run() {
    driver_abort_run(ERROR_CANCELLED, "cancelled");
    wait_for_starting_workers();
    result_queue_destroy(driver.run.results);
    driver.run.results = nullptr;
    return &driver.run.reports;
}

/* Workers */

uint32_t driver_worker_count() {
    return driver.pool.worker_count;
}

worker_info driver_describe_worker(uint32_t number) {
    const pool_worker *worker = &driver.pool.workers[number];
    return (worker_info){worker->process.pid, worker->host->name};
}

void driver_kill_worker(uint32_t number) {
    scheduler_worker_lost(driver.scheduler, number, clock_get_seconds());
    driver_start_worker(&driver.pool.workers[number]);
    driver_perform_maintenance();
}
