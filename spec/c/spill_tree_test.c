#include "operators/partition/spill_tree.h"
#include "vector/packed_cell.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

constexpr uint32_t KEY_COUNT = 1000;

/* Writes the keys [0, `key_count`) to `input`. */
static void write_keys(spill_tree *tree, uint32_t input, uint32_t key_count) {
    double keys[KEY_COUNT];
    for (uint32_t row = 0; row < key_count; row++)
        keys[row] = row;
    batch records = {key_count, 1, false, {{.type = COLUMN_NUMBERS, .numbers = keys}}};
    assert_true(kernel_add(spill_tree_get_writer(tree, input), 0, &records));
}

static bool advance_bucket(spill_tree *tree) {
    bool found;
    assert_true(spill_tree_next_bucket(tree, &found));
    return found;
}

static void repartition_input(spill_tree *tree, uint32_t input) {
    assert_true(spill_tree_transfer_bucket(tree, input, spill_tree_get_writer(tree, input), 0));
}

/* Returns the record count of `input` in the current bucket, and asserts that it is in order. */
static uint32_t count_records(const spill_tree *tree, uint32_t input) {
    kernel *reader = spill_tree_create_reader(tree, input);
    uint32_t record_count = 0;
    double previous_key = -1;
    for (const batch *records; kernel_next(reader, &records) && records;)
        for (uint32_t row = 0; row < records->count; row++, record_count++) {
            assert_true(packed_cell_number(&records->columns[0], row) > previous_key);
            previous_key = packed_cell_number(&records->columns[0], row);
        }
    kernel_destroy(reader);
    return record_count;
}

static void repartitions_until_each_bucket_is_small(void **state) {
    (void)state;
    spill_tree *tree = spill_tree_create(3, 2, 0);
    write_keys(tree, 0, KEY_COUNT);
    write_keys(tree, 2, KEY_COUNT);
    uint32_t total_count = 0;
    while (advance_bucket(tree)) {
        uint32_t record_count = count_records(tree, 0);
        assert_int_not_equal(record_count, 0);
        assert_int_equal(count_records(tree, 1), 0);
        assert_int_equal(count_records(tree, 2), record_count);
        if (record_count <= 10) {
            total_count += record_count;
            continue;
        }
        assert_true(spill_tree_can_spill(tree));
        repartition_input(tree, 0);
        repartition_input(tree, 2);
    }
    assert_int_equal(total_count, KEY_COUNT);
    assert_false(advance_bucket(tree));
    spill_tree_destroy(tree);
}

static void limits_the_depth_for_an_inseparable_key(void **state) {
    (void)state;
    spill_tree *tree = spill_tree_create(1, 1, 0);
    write_keys(tree, 0, 1);
    uint32_t depth = 0;
    for (; advance_bucket(tree) && depth < 100; depth++)
        if (spill_tree_can_spill(tree))
            repartition_input(tree, 0);
    assert_int_equal(depth, 24);
    spill_tree_destroy(tree);
}

static void restarts_from_a_nested_bucket_with_one_input_replaced(void **state) {
    (void)state;
    spill_tree *tree = spill_tree_create(2, 1, 0);
    write_keys(tree, 0, KEY_COUNT);
    write_keys(tree, 1, KEY_COUNT);
    for (int depth = 0; depth < 2; depth++) {
        assert_true(advance_bucket(tree));
        repartition_input(tree, 0);
    }
    spill_tree_restart(tree, 1);
    write_keys(tree, 1, 7);
    uint32_t record_counts[2] = {};
    while (advance_bucket(tree))
        for (uint32_t input = 0; input < 2; input++)
            record_counts[input] += count_records(tree, input);
    assert_int_equal(record_counts[0], KEY_COUNT);
    assert_int_equal(record_counts[1], 7);
    spill_tree_destroy(tree);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repartitions_until_each_bucket_is_small),
        cmocka_unit_test(limits_the_depth_for_an_inseparable_key),
        cmocka_unit_test(restarts_from_a_nested_bucket_with_one_input_replaced),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
