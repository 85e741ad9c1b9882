/* One test per scheduling and recovery rule. */
#include "scheduler_simulation.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

constexpr int LARGE_CACHE_BUDGET = 1 << 30;

/* Checks how many tasks succeeded in each stage of the last job. */
#define ASSERT_TASK_COUNTS(cluster, ...)                                                           \
    assert_task_counts(cluster, (uint32_t[]){__VA_ARGS__}, COUNT_OF(((uint32_t[]){__VA_ARGS__})))

static void assert_task_counts(const simulation *cluster, const uint32_t *expected, size_t count) {
    const job_metrics *job = simulation_last_job(cluster);
    assert_int_equal(job->stage_count, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(job->stages[i]->succeeded_count, expected[i]);
}

static uint32_t get_shuffle_id(const rdd *reader) {
    return reader->dependencies[0].shuffle->id;
}

static void step_until_result_stage(simulation *cluster) {
    for (uint32_t w = 0; !cluster->workers[0].task.is_result; w = (w + 1) % cluster->worker_count)
        if (cluster->workers[w].busy && !cluster->workers[w].task.is_result)
            simulation_step_worker(cluster, w);
}

static void one_shuffle_is_one_stage_and_is_skipped_later(void **state) {
    (void)state;
    simulation *cluster = simulation_create(2, 1, LARGE_CACHE_BUDGET);
    rdd *shuffled = generate_shuffle(generate_source(4), 3);
    rdd *both = generate_union(generate_map(shuffled), shuffled);
    simulation_run(cluster, both);
    ASSERT_TASK_COUNTS(cluster, 4, 6);
    assert_int_equal(simulation_last_job(cluster)->stages[1]->parents[0], get_shuffle_id(shuffled));
    simulation_run(cluster, shuffled);
    ASSERT_TASK_COUNTS(cluster, 0, 3);
    simulation_lose_worker(cluster, 1);
    simulation_run(cluster, shuffled);
    ASSERT_TASK_COUNTS(cluster, 2, 3);
    simulation_destroy(cluster);
}

static void independent_stages_run_concurrently(void **state) {
    (void)state;
    simulation *cluster = simulation_create(2, 1, LARGE_CACHE_BUDGET);
    rdd *left = generate_shuffle(generate_source(1), 1);
    rdd *right = generate_shuffle(generate_source(1), 1);
    simulation_start(cluster, generate_union(left, right), UINT32_MAX);
    assert_int_equal(cluster->workers[0].task.stage_id, get_shuffle_id(left));
    assert_int_equal(cluster->workers[1].task.stage_id, get_shuffle_id(right));
    assert_int_equal(simulation_finish(cluster), RUN_SUCCEEDED);
    simulation_destroy(cluster);
}

static void ancestors_of_cached_partitions_are_skipped(void **state) {
    (void)state;
    simulation *cluster = simulation_create(1, 1, LARGE_CACHE_BUDGET);
    rdd *shuffled = generate_shuffle(generate_source(4), 2);
    rdd *cached = generate_cached_map(shuffled, STORAGE_MEMORY_ONLY);
    simulation_run(cluster, cached);
    simulation_damage_block(cluster, CELL(cluster->outputs, get_shuffle_id(shuffled), 0));
    simulation_run(cluster, generate_map(cached));
    ASSERT_TASK_COUNTS(cluster, 0, 2);
    assert_int_equal(cluster->workers[0].plan->root->dependencies[0].parent->dependency_count, 0);

    simulation_damage_block(cluster, CELL(cluster->cached, cached->id, 1));
    simulation_run(cluster, cached);
    ASSERT_TASK_COUNTS(cluster, 1, 2);
    simulation_destroy(cluster);
}

static void a_failed_fetch_reruns_lost_maps_through_every_shuffle(void **state) {
    (void)state;
    simulation *cluster = simulation_create(3, 1, LARGE_CACHE_BUDGET);
    rdd *first = generate_shuffle(generate_source(4), 4);
    rdd *second = generate_shuffle(first, 3);
    simulation_run(cluster, second);
    simulation_damage_block(cluster, CELL(cluster->outputs, get_shuffle_id(first), 1));
    simulation_damage_block(cluster, CELL(cluster->outputs, get_shuffle_id(second), 2));
    simulation_run(cluster, second);
    ASSERT_TASK_COUNTS(cluster, 1, 1, 3);
    assert_int_equal(simulation_last_job(cluster)->stages[2]->task_count, 6);
    assert_false(cluster->workers[0].task.partitions[0].tracks_error_context);
    simulation_destroy(cluster);
}

static void damaged_outputs_do_not_count_as_task_failures(void **state) {
    (void)state;
    simulation *cluster = simulation_create(1, 1, LARGE_CACHE_BUDGET);
    rdd *shuffled = generate_shuffle(generate_source(9), 1);
    simulation_run(cluster, shuffled);
    for (uint32_t map = 0; map < 9; map++)
        simulation_damage_block(cluster, CELL(cluster->outputs, get_shuffle_id(shuffled), map));
    simulation_run(cluster, shuffled);
    ASSERT_TASK_COUNTS(cluster, 9, 1);
    simulation_destroy(cluster);
}

static void worker_loss_drops_outputs_and_worker_crash_keeps_them(void **state) {
    (void)state;
    simulation *cluster = simulation_create(2, 1, LARGE_CACHE_BUDGET);
    for (uint32_t lost = 0; lost < 2; lost++) {
        simulation_start(cluster, generate_shuffle(generate_source(4), 2), UINT32_MAX);
        simulation_step_worker(cluster, 0);
        (lost ? simulation_lose_worker : simulation_crash_worker)(cluster, 0);
        assert_int_equal(simulation_finish(cluster), RUN_SUCCEEDED);
        ASSERT_TASK_COUNTS(cluster, 4 + lost, 2);
    }
    simulation_destroy(cluster);
}

static void four_failures_of_a_task_end_the_job_but_not_the_next(void **state) {
    (void)state;
    simulation *cluster = simulation_create(2, 1, LARGE_CACHE_BUDGET);
    rdd *source = generate_source(2);
    simulation_start(cluster, source, UINT32_MAX);
    for (uint32_t attempt = 1; attempt <= SCHEDULER_MAX_FAILURES; attempt++) {
        assert_true(cluster->running);
        assert_int_equal(cluster->workers[0].task.partitions[0].attempt, attempt);
        assert_int_equal(cluster->workers[0].task.partitions[0].tracks_error_context, attempt > 2);
        (attempt == 1 ? simulation_crash_worker : simulation_raise_error)(cluster, 0);
    }
    assert_int_equal(cluster->outcome, RUN_FAILED);
    assert_string_equal(cluster->message, "simulated error");
    assert_int_equal(cluster->stop_count, 1);
    simulation_run(cluster, source);
    simulation_destroy(cluster);
}

static void four_failed_attempts_of_a_stage_end_the_job(void **state) {
    (void)state;
    simulation *cluster = simulation_create(1, 1, LARGE_CACHE_BUDGET);
    rdd *shuffled = generate_shuffle(generate_source(1), 1);
    simulation_start(cluster, shuffled, UINT32_MAX);
    for (int attempt = 0; attempt < SCHEDULER_MAX_FAILURES; attempt++) {
        simulation_step_worker(cluster, 0);
        simulation_damage_block(cluster, CELL(cluster->outputs, get_shuffle_id(shuffled), 0));
        simulation_step_worker(cluster, 0);
    }
    assert_int_equal(cluster->outcome, RUN_FAILED);
    assert_non_null(strstr(cluster->message, "failed 4 times"));
    assert_non_null(strstr(cluster->message, "a block is lost"));
    simulation_destroy(cluster);
}

static void cancelling_stops_tasks_and_keeps_outputs(void **state) {
    (void)state;
    simulation *cluster = simulation_create(2, 1, LARGE_CACHE_BUDGET);
    rdd *shuffled = generate_shuffle(generate_source(4), 2);
    simulation_start(cluster, shuffled, UINT32_MAX);
    simulation_step_worker(cluster, 0);
    scheduler_cancel_run(cluster->scheduler, "interrupted", cluster->now);
    simulation_execute_commands(cluster);
    assert_int_equal(cluster->outcome, RUN_CANCELLED);
    assert_int_equal(cluster->stop_count, 2);
    simulation_run(cluster, shuffled);
    ASSERT_TASK_COUNTS(cluster, 3, 2);
    simulation_destroy(cluster);
}

static void changed_map_output_reruns_its_readers(void **state) {
    (void)state;
    simulation *cluster = simulation_create(2, 1, LARGE_CACHE_BUDGET);
    rdd *first = generate_shuffle(generate_source(2), 4);
    rdd *second = generate_shuffle(first, 2);
    cluster->nondeterministic_shuffle = get_shuffle_id(first);
    simulation_run(cluster, second);
    simulation_damage_block(cluster, CELL(cluster->outputs, get_shuffle_id(first), 0));
    simulation_damage_block(cluster, CELL(cluster->outputs, get_shuffle_id(second), 0));
    simulation_run(cluster, second);
    ASSERT_TASK_COUNTS(cluster, 1, 4, 2);
    simulation_destroy(cluster);
}

static void changed_map_output_after_a_result_fails_the_job(void **state) {
    (void)state;
    simulation *cluster = simulation_create(1, 1, LARGE_CACHE_BUDGET);
    rdd *shuffled = generate_shuffle(generate_source(2), 2);
    cluster->nondeterministic_shuffle = get_shuffle_id(shuffled);
    simulation_start(cluster, shuffled, UINT32_MAX);
    step_until_result_stage(cluster);
    simulation_step_worker(cluster, 0);
    simulation_lose_worker(cluster, 0);
    assert_int_equal(simulation_finish(cluster), RUN_FAILED);
    assert_non_null(strstr(cluster->message, "different records"));
    simulation_destroy(cluster);
}

static void invalidation_reaches_every_descendant(void **state) {
    (void)state;
    simulation *cluster = simulation_create(2, 1, LARGE_CACHE_BUDGET);
    rdd *source = generate_source(3);
    rdd *end =
        generate_shuffle(generate_cached_map(generate_shuffle(source, 2), STORAGE_DISK_ONLY), 2);
    simulation_run(cluster, end);
    source->changed_at = lineage_next_timestamp();
    simulation_run(cluster, end);
    ASSERT_TASK_COUNTS(cluster, 3, 2, 2);
    simulation_destroy(cluster);
}

static uint32_t count_cached(const simulation *cluster, const rdd *node) {
    uint32_t count = 0;
    for (uint32_t p = 0; p < node->partition_count; p++)
        count += CELL(cluster->cached, node->id, p) != 0;
    return count;
}

static void eviction_drops_only_unpinned_memory_only_blocks(void **state) {
    (void)state;
    simulation *cluster = simulation_create(1, 1, (uint64_t)4 * SIMULATION_BLOCK_BYTES);
    rdd *on_disk = generate_cached_map(generate_source(6), STORAGE_MEMORY_AND_DISK);
    rdd *small = generate_cached_map(generate_source(2), STORAGE_MEMORY_ONLY);
    rdd *large = generate_cached_map(generate_source(6), STORAGE_MEMORY_ONLY);
    simulation_run(cluster, on_disk);
    simulation_run(cluster, small);
    assert_int_equal(count_cached(cluster, small), 2);
    simulation_run(cluster, large);
    assert_int_equal(count_cached(cluster, on_disk), 6);
    assert_int_equal(count_cached(cluster, small), 0);
    assert_int_equal(count_cached(cluster, large), 4);
    assert_true(CELL(cluster->cached, large->id, 0));
    simulation_destroy(cluster);
}

static void tasks_prefer_the_host_of_their_cached_blocks(void **state) {
    (void)state;
    simulation *cluster = simulation_create(3, 3, LARGE_CACHE_BUDGET);
    rdd *cached = generate_cached_map(generate_source(3), STORAGE_MEMORY_ONLY);
    simulation_run(cluster, cached);
    simulation_start(cluster, cached, UINT32_MAX);
    for (uint32_t worker = 0; worker < 3; worker++)
        assert_int_equal(cluster->workers[worker].task.caches[0].host, worker);
    assert_int_equal(simulation_finish(cluster), RUN_SUCCEEDED);
    simulation_destroy(cluster);
}

static void only_partitions_with_small_size_hints_are_grouped(void **state) {
    (void)state;
    simulation *cluster = simulation_create(2, 1, LARGE_CACHE_BUDGET);
    const double hints[] = {0, 1e9, 100};
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        rdd *source = generate_source(16);
        source->size_hint = hints[i];
        simulation_run(cluster, source);
        ASSERT_TASK_COUNTS(cluster, 16);
        assert_int_equal(simulation_last_job(cluster)->stages[0]->launch_count < 16,
                         hints[i] == 100);
    }
    simulation_destroy(cluster);
}

static void fast_partitions_are_grouped_into_one_task_per_worker(void **state) {
    (void)state;
    simulation *cluster = simulation_create(2, 1, LARGE_CACHE_BUDGET);
    rdd *source = generate_source(4);
    source->size_hint = 100;
    const struct {
        double seconds;
        uint32_t expected_launch_count;
    } phases[] = {{1, 4}, {0, 2}, {1, 4}};
    for (size_t i = 0; i < COUNT_OF(phases); i++) {
        cluster->partition_seconds = phases[i].seconds;
        for (int job = 0; job < 5; job++)
            simulation_run(cluster, source);
        assert_int_equal(simulation_last_job(cluster)->stages[0]->launch_count,
                         phases[i].expected_launch_count);
    }
    simulation_destroy(cluster);
}

static void history_keeps_the_latest_jobs(void **state) {
    (void)state;
    simulation *cluster = simulation_create(1, 1, LARGE_CACHE_BUDGET);
    rdd *source = generate_source(1);
    for (int job = 0; job < HISTORY_MAX_JOBS + 5; job++)
        simulation_run(cluster, source);
    const job_history *history = scheduler_history(cluster->scheduler);
    assert_int_equal(history->count, HISTORY_MAX_JOBS);
    assert_int_equal(history->jobs[0]->id, 6);
    simulation_destroy(cluster);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_shuffle_is_one_stage_and_is_skipped_later),
        cmocka_unit_test(independent_stages_run_concurrently),
        cmocka_unit_test(ancestors_of_cached_partitions_are_skipped),
        cmocka_unit_test(a_failed_fetch_reruns_lost_maps_through_every_shuffle),
        cmocka_unit_test(damaged_outputs_do_not_count_as_task_failures),
        cmocka_unit_test(worker_loss_drops_outputs_and_worker_crash_keeps_them),
        cmocka_unit_test(four_failures_of_a_task_end_the_job_but_not_the_next),
        cmocka_unit_test(four_failed_attempts_of_a_stage_end_the_job),
        cmocka_unit_test(cancelling_stops_tasks_and_keeps_outputs),
        cmocka_unit_test(changed_map_output_reruns_its_readers),
        cmocka_unit_test(changed_map_output_after_a_result_fails_the_job),
        cmocka_unit_test(invalidation_reaches_every_descendant),
        cmocka_unit_test(eviction_drops_only_unpinned_memory_only_blocks),
        cmocka_unit_test(tasks_prefer_the_host_of_their_cached_blocks),
        cmocka_unit_test(only_partitions_with_small_size_hints_are_grouped),
        cmocka_unit_test(fast_partitions_are_grouped_into_one_task_per_worker),
        cmocka_unit_test(history_keeps_the_latest_jobs),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
