/* Tests of dependencies, partitioners, traversal, reference counting and stage plan encoding. */
#include "lineage_generator.h"
#include "scheduler/scheduler.h"
#include "scheduler/stage_plan.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

constexpr int LINEAGE_DEPTH = 100000;

static int release_nodes(void **state) {
    (void)state;
    release_generated_nodes();
    return 0;
}

static void assert_parents(const rdd *node, uint32_t index, uint32_t partition, uint32_t first,
                           uint32_t count) {
    partition_span span = rdd_get_parent_partitions(node, index, partition);
    assert_int_equal(span.count, count);
    assert_int_equal(span.first, first);
}

static void narrow_dependencies_map_to_parent_partitions(void **state) {
    (void)state;
    rdd *two = generate_source(2);
    rdd *five = generate_source(5);
    rdd *both = generate_union(two, five);
    assert_parents(both, 0, 2, 0, 0);
    assert_parents(both, 1, 1, 0, 0);
    assert_parents(both, 1, 6, 4, 1);

    dependency edges[] = {
        {.kind = DEPENDENCY_CARTESIAN, .parent = two, .stride = 5},
        {.kind = DEPENDENCY_CARTESIAN, .parent = five, .stride = 1},
        {.kind = DEPENDENCY_COALESCE, .parent = five},
        {.kind = DEPENDENCY_ALL, .parent = five},
        {.kind = DEPENDENCY_SUBSET, .parent = five, .partitions = (uint32_t[]){4, 1}},
    };
    rdd *product = generate_node(10, edges, 2);
    assert_parents(product, 0, 7, 1, 1);
    assert_parents(product, 1, 7, 2, 1);
    rdd *coalesced = generate_node(2, edges + 2, 3);
    assert_parents(coalesced, 0, 0, 0, 2);
    assert_parents(coalesced, 0, 1, 2, 3);
    assert_parents(coalesced, 1, 1, 0, 5);
    assert_parents(coalesced, 2, 0, 4, 1);
}

static void default_partitioner_is_reused_above_a_tenth_of_max_partition_count(void **state) {
    (void)state;
    rdd *ranged = generate_source(4);
    ranged->partitioner = partitioner_create(PARTITIONER_RANGE, 4, nullptr, nullptr);
    partitioner *reused = partitioner_choose_default((rdd *[]){generate_source(39), ranged}, 2);
    partitioner *created = partitioner_choose_default((rdd *[]){generate_source(40), ranged}, 2);
    partitioner *equal_hash = partitioner_create(PARTITIONER_HASH, 40, nullptr, nullptr);
    partitioner *other_range = partitioner_create(PARTITIONER_RANGE, 4, nullptr, nullptr);
    assert_ptr_equal(reused, ranged->partitioner);
    assert_true(partitioner_equals(created, equal_hash));
    assert_false(partitioner_equals(reused, other_range));
    assert_false(partitioner_equals(nullptr, nullptr));
    lineage_release(reused);
    lineage_release(created);
    lineage_release(equal_hash);
    lineage_release(other_range);
}

static void pending_work_is_listed_parents_first(void **state) {
    (void)state;
    rdd *sampled = generate_source(2);
    rdd_set_pending(sampled, PENDING_PLAN);
    rdd *sorted = generate_source(2);
    sorted->partitioner = partitioner_create(PARTITIONER_RANGE, 2, nullptr, sampled);
    rdd *end = generate_shuffle(sorted, 2);
    rdd_set_pending(end, PENDING_CHECKPOINT);

    lineage_list found = {};
    lineage_find_pending(end, &found);
    assert_int_equal(found.count, 3);
    assert_ptr_equal(found.items[0], sampled);
    assert_ptr_equal(found.items[1], sorted->partitioner);
    assert_ptr_equal(found.items[2], end);

    partitioner_set_plan(sorted->partitioner, nullptr);
    found.count = 0;
    lineage_find_pending(end, &found);
    assert_int_equal(found.count, 1);
    lineage_list_free(&found);
}

static void shared_block_is_released_when_lineage_is_truncated(void **state) {
    (void)state;
    shared_block *block = shared_block_create();
    uint64_t id = block->id;
    rdd *source = rdd_create(&(rdd){.partition_count = 1, .plan = {{}, &block, 1}});
    rdd *child = generate_map(source);
    lineage_release(block);
    lineage_release(source);

    lineage_garbage garbage;
    assert_false(lineage_take_garbage(&garbage));
    rdd_set_dependencies(child, nullptr, 0);
    assert_true(lineage_take_garbage(&garbage));
    assert_int_equal(garbage.shared_block, id);
}

/* Replaces `*end` with a child: a shuffle if `by_shuffle`, otherwise a diamond. */
static void extend_lineage(rdd **end, bool by_shuffle) {
    dependency edges[] = {{.parent = *end}, {.parent = *end}};
    if (by_shuffle) {
        edges[0].kind = DEPENDENCY_SHUFFLE;
        edges[0].shuffle = shuffle_create(&(shuffle){.source = *end, .reducer_count = 1});
    }
    rdd *next = rdd_create(&(rdd){
        .partition_count = 1, .dependencies = edges, .dependency_count = by_shuffle ? 1 : 2});
    lineage_release(edges[0].shuffle);
    lineage_release(*end);
    *end = next;
}

static uint32_t count_tasks(rdd *target) {
    scheduler *test_scheduler = scheduler_create(0);
    scheduler_worker_ready(test_scheduler, 0, 0);
    uint32_t job = scheduler_begin_job(test_scheduler, "count", "", 0);
    scheduler_start_run(test_scheduler, job, &(run_request){.target = target}, 0);
    uint32_t tasks = 0;
    scheduler_command command;
    while (scheduler_next_command(test_scheduler, &command, 0) && command.kind == COMMAND_LAUNCH) {
        stage_plan_destroy(stage_plan_decode(command.task.plan.data, command.task.plan.size));
        tasks += scheduler_partition_finished(test_scheduler, 0, command.task.id,
                                              &(partition_report){}, 0);
    }
    assert_int_equal(command.kind, COMMAND_END_RUN);
    scheduler_destroy(test_scheduler);
    return tasks;
}

static void deep_lineages_run_and_are_freed(void **state) {
    (void)state;
    for (int by_shuffle = 0; by_shuffle < 2; by_shuffle++) {
        rdd *end = rdd_create(&(rdd){.partition_count = 1});
        for (int i = 0; i < LINEAGE_DEPTH; i++)
            extend_lineage(&end, by_shuffle);
        assert_int_equal(count_tasks(end), by_shuffle ? LINEAGE_DEPTH + 1 : 1);
        lineage_release(end);
    }
}

static void stage_plan_round_trip_preserves_plans_and_names(void **state) {
    (void)state;
    rdd *root = generate_map(generate_source(3));
    rdd_set_name(root, "totals");
    rdd_set_plan(root, &(lineage_plan){.bytes = {"steps", 5}});
    partitioner *custom =
        partitioner_create(PARTITIONER_CUSTOM, 7, &(lineage_plan){.bytes = {"f", 1}}, nullptr);
    shuffle *output = shuffle_create(&(shuffle){
        .source = root, .partitioner = custom, .reducer_count = 7, .plan = {{"combine", 7}}});
    byte_buffer bytes = {};
    stage_plan_encode(&(stage_plan){.id = 9, .root = root, .output = output}, &bytes);
    stage_plan *plan = stage_plan_decode(bytes.data, bytes.size);
    byte_buffer_free(&bytes);

    assert_int_equal(plan->root->id, root->id);
    assert_string_equal(plan->root->name, "totals");
    assert_string_equal(plan->root->call_site, "job.lua:1");
    assert_memory_equal(plan->root->plan.bytes.data, "steps", 5);
    assert_int_equal(plan->output->id, output->id);
    assert_memory_equal(plan->output->plan.bytes.data, "combine", 7);
    assert_memory_equal(plan->output->partitioner->plan.bytes.data, "f", 1);
    stage_plan_destroy(plan);
    lineage_release(output);
    lineage_release(custom);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(narrow_dependencies_map_to_parent_partitions),
        cmocka_unit_test(default_partitioner_is_reused_above_a_tenth_of_max_partition_count),
        cmocka_unit_test(pending_work_is_listed_parents_first),
        cmocka_unit_test(shared_block_is_released_when_lineage_is_truncated),
        cmocka_unit_test(deep_lineages_run_and_are_freed),
        cmocka_unit_test(stage_plan_round_trip_preserves_plans_and_names),
    };
    return cmocka_run_group_tests(tests, nullptr, release_nodes);
}
