#include "key_generator.h"
#include "operators/sort/sorter.h"
#include "storage/spill.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void check_sorts(uint64_t seed, size_t budget, uint32_t max_limit) {
    for (uint32_t iteration = 0; iteration < 30; iteration++) {
        key_generator_options options = key_generator_choose_options(&seed, iteration, 7000);
        options.min_value_count = random_below(&seed, 2);
        options.max_value_count = options.min_value_count + random_below(&seed, 2);
        keyed_sample sample = key_generator_create_sample(&seed, options);
        bool descending = random_below(&seed, 2);
        int64_t limit = max_limit ? random_below(&seed, max_limit) : INT64_C(-1);

        byte_buffer actual = {};
        kernel *sorter = sorter_create(descending, limit, budget);
        assert_true(feed_kernel(&sample, sorter, 0, &actual));
        assert_int_equal(actual.size, 0);
        assert_true(finish_kernel(sorter, &actual));
        kernel_destroy(sorter);

        byte_buffer expected = {};
        key_generator_sort_sample(&sample, descending);
        for (uint32_t i = 0; i < sample.record_count && i != limit; i++)
            serialize_keyed_record(&expected, &sample.records[i]);
        assert_same_serialization(&actual, &expected);
        key_generator_free_sample(&sample);
    }
}

static void sorts_stably_in_memory(void **state) {
    (void)state;
    uint64_t spilled = spill_total_bytes();
    check_sorts(1, SIZE_MAX, 0);
    assert_int_equal(spill_total_bytes(), spilled);
}

static void merges_runs_in_several_passes(void **state) {
    (void)state;
    uint64_t spilled = spill_total_bytes();
    check_sorts(2, 8000, 0);
    assert_true(spill_total_bytes() > spilled);
}

static void applies_a_small_limit_without_spilling(void **state) {
    (void)state;
    uint64_t spilled = spill_total_bytes();
    check_sorts(3, 20000, 20);
    assert_int_equal(spill_total_bytes(), spilled);
}

static void applies_a_limit_that_exceeds_the_budget(void **state) {
    (void)state;
    check_sorts(4, 30000, 3000);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorts_stably_in_memory),
        cmocka_unit_test(merges_runs_in_several_passes),
        cmocka_unit_test(applies_a_small_limit_without_spilling),
        cmocka_unit_test(applies_a_limit_that_exceeds_the_budget),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
