/* Drives the scheduler with 1,000 simulated workers on 100 hosts through a million tasks: a cached
 * source of 499,500 partitions is read once, and again into a shuffle with 1,000 reducers. One host
 * is lost during the second job. Tasks take no time, so only the scheduler is measured. */
#include "scheduler/scheduler.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

constexpr int WORKER_COUNT = 1000;
constexpr int HOST_COUNT = 100;
constexpr int MAP_COUNT = 499500;
constexpr int REDUCER_COUNT = 1000;
constexpr int LOSS_AT_TASK = 700000;
constexpr int BLOCK_BYTES = 1 << 20;
constexpr int MIN_TASKS_PER_SECOND = 200000;
constexpr int MAX_MEGABYTES = 1024;

typedef struct busy_worker {
    uint32_t worker;
    uint64_t task;
    uint32_t partition;
    written_block cached;
} busy_worker;

static scheduler *benchmark_scheduler;
static busy_worker busy[2 * WORKER_COUNT]; /* ring buffer, with capacity for lost tasks */
static size_t started_count;
static size_t finished_count;
static uint64_t reducer_bytes[REDUCER_COUNT];

static void lose_host() {
    scheduler_host_lost(benchmark_scheduler, 1, 0);
    for (uint32_t worker = 1; worker < WORKER_COUNT; worker += HOST_COUNT)
        scheduler_worker_ready(benchmark_scheduler, worker, 1);
}

static void finish_oldest_task() {
    const busy_worker *oldest = &busy[finished_count++ % COUNT_OF(busy)];
    partition_report report = {.partition = oldest->partition,
                               .reducer_bytes = reducer_bytes,
                               .cached = &oldest->cached,
                               .cached_count = 1};
    scheduler_partition_finished(benchmark_scheduler, oldest->worker, oldest->task, &report, 0);
    if (finished_count == LOSS_AT_TASK)
        lose_host();
}

static bool run_job(rdd *target) {
    uint32_t job = scheduler_begin_job(benchmark_scheduler, "count", "", 0);
    scheduler_start_run(benchmark_scheduler, job, &(run_request){.target = target}, 0);
    scheduler_command command;
    for (;;) {
        if (!scheduler_next_command(benchmark_scheduler, &command, 0)) {
            finish_oldest_task();
        } else if (command.kind == COMMAND_LAUNCH) {
            const task_launch *task = &command.task;
            written_block cached = {task->cache_count ? task->caches[0].block : 0, BLOCK_BYTES};
            busy[started_count++ % COUNT_OF(busy)] =
                (busy_worker){command.worker, task->id, task->partitions[0].partition, cached};
        } else if (command.kind == COMMAND_END_RUN) {
            scheduler_end_job(benchmark_scheduler, job, command.message, 0);
            return command.outcome == RUN_SUCCEEDED;
        }
    }
}

int main() {
    benchmark_scheduler = scheduler_create(UINT64_MAX);
    for (uint32_t worker = 0; worker < WORKER_COUNT; worker++)
        scheduler_worker_ready(benchmark_scheduler, worker, worker % HOST_COUNT);
    for (uint32_t reducer = 0; reducer < REDUCER_COUNT; reducer++)
        reducer_bytes[reducer] = BLOCK_BYTES / REDUCER_COUNT;
    rdd *source = rdd_create(&(rdd){.partition_count = MAP_COUNT, .level = STORAGE_MEMORY_ONLY});
    dependency edge = {.kind = DEPENDENCY_SHUFFLE, .parent = source};
    edge.shuffle = shuffle_create(&(shuffle){.source = source, .reducer_count = REDUCER_COUNT});
    rdd *reduced = rdd_create(
        &(rdd){.partition_count = REDUCER_COUNT, .dependencies = &edge, .dependency_count = 1});

    bool succeeded = run_job(source) && run_job(reduced);
    double seconds = (double)clock() / CLOCKS_PER_SEC;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    double rate = (double)started_count / seconds;
    long megabytes = usage.ru_maxrss / 1024;
    printf("%zu tasks on %d workers in %.2f processor seconds: %.0f a second, %ld MB at most\n",
           started_count, WORKER_COUNT, seconds, rate, megabytes);
    return succeeded && rate >= MIN_TASKS_PER_SECOND && megabytes < MAX_MEGABYTES ? EXIT_SUCCESS
                                                                                  : EXIT_FAILURE;
}
