#include "key_generator.h"
#include "operators/partition/key_sampler.h"
#include "variant/packed_access.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

constexpr int SERIALIZED_RECORD_SIZE = 2 * PACKED_NUMBER_SIZE + 1;

/* Samples the numbers below `total`. */
static byte_buffer sample_range(uint32_t total, uint32_t batch_rows, uint32_t count,
                                uint64_t seed) {
    kernel *sampler = key_sampler_create(count, seed);
    double keys[BATCH_ROWS];
    batch records = {.width = 1, .columns = {{.type = COLUMN_NUMBERS, .numbers = keys}}};
    for (uint32_t first = 0; first < total; first += batch_rows) {
        records.count = MIN_OF(total - first, batch_rows);
        for (uint32_t row = 0; row < records.count; row++)
            keys[row] = first + row;
        assert_true(kernel_add(sampler, 0, &records));
    }
    byte_buffer serialized = {};
    assert_true(finish_kernel(sampler, &serialized));
    kernel_destroy(sampler);
    return serialized;
}

static void weights_sum_to_the_record_count(void **state) {
    (void)state;
    const uint32_t counts[] = {0, 1, 100, 5000, 8000};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        byte_buffer sample = sample_range(5000, BATCH_ROWS, counts[i], 1);
        uint32_t expected_count = MIN_OF(counts[i], 5000);
        assert_int_equal(sample.size, expected_count * SERIALIZED_RECORD_SIZE);
        for (size_t offset = PACKED_NUMBER_SIZE; offset < sample.size;
             offset += SERIALIZED_RECORD_SIZE)
            assert_true(packed_get_number(sample.data + offset) * expected_count == 5000);
        byte_buffer_free(&sample);
    }
}

static void ignores_how_records_are_batched(void **state) {
    (void)state;
    byte_buffer large = sample_range(9000, BATCH_ROWS, 50, 7);
    byte_buffer small = sample_range(9000, 13, 50, 7);
    assert_same_serialization(&large, &small);
}

static void samples_uniformly(void **state) {
    (void)state;
    uint32_t decile_counts[10] = {};
    for (uint64_t seed = 0; seed < 500; seed++) {
        byte_buffer sample = sample_range(1000, 300, 20, seed);
        for (size_t offset = 0; offset < sample.size; offset += SERIALIZED_RECORD_SIZE)
            decile_counts[(int)packed_get_number(sample.data + offset) / 100]++;
        byte_buffer_free(&sample);
    }
    for (size_t i = 0; i < COUNT_OF(decile_counts); i++)
        assert_in_range(decile_counts[i], 880, 1120);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_sum_to_the_record_count),
        cmocka_unit_test(ignores_how_records_are_batched),
        cmocka_unit_test(samples_uniformly),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
