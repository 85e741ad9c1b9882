#include "base/memory.h"
#include "key_generator.h"
#include "operators/hash_table/key_table.h"
#include "variant/packed.h"
#include "vector/packed_column.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Returns the expected slot of each record, indexed by position. */
static uint32_t *compute_expected_slots(keyed_sample *sample) {
    uint32_t *slots = memory_allocate_zeroed(sample->record_count, sizeof *slots);
    key_generator_sort_sample(sample, false);
    for (uint32_t first = 0, end; first < sample->record_count; first = end) {
        end = key_generator_find_run_end(sample, first, sample->records[first].key.data);
        for (uint32_t i = first; i < end; i++)
            slots[sample->records[i].position] = sample->records[first].position;
    }
    for (uint32_t position = 0, count = 0; position < sample->record_count; position++)
        slots[position] = slots[position] == position ? count++ : slots[slots[position]];
    return slots;
}

static void check_batch(key_table *table, const batch *records, const uint32_t *slots,
                        bool checks_find) {
    const column *keys = &records->columns[0];
    uint32_t before = key_table_count(table);
    const uint32_t *found = checks_find ? key_table_find(table, keys, records->count) : nullptr;
    for (uint32_t row = 0; found && row < records->count; row++)
        assert_int_equal(found[row], slots[row] < before ? slots[row] : KEY_ABSENT);

    const key_assignment *assigned = key_table_assign(table, keys, records->count);
    assert_memory_equal(assigned->slots, slots, records->count * sizeof *slots);
    assert_int_equal(assigned->first_new_slot, before);
    column stored;
    key_table_get_keys(table, before, &stored);
    byte_buffer stored_keys = {};
    byte_buffer input_keys = {};
    uint32_t new_count = 0;
    uint32_t existing_count = 0;
    for (uint32_t row = 0; row < records->count; row++) {
        if (slots[row] == before + new_count) {
            packed_append_cell(&input_keys, keys, row);
            packed_append_cell(&stored_keys, &stored, new_count);
            assert_int_equal(assigned->new_group_rows[new_count++], row);
        } else {
            assert_int_equal(assigned->existing_group_rows[existing_count], row);
            assert_int_equal(assigned->existing_group_slots[existing_count++], slots[row]);
        }
    }
    assert_int_equal(assigned->new_group_count, new_count);
    assert_int_equal(assigned->existing_row_count, existing_count);
    assert_same_serialization(&stored_keys, &input_keys);
}

static void assigns_slots_by_first_appearance(void **state) {
    (void)state;
    uint64_t seed = 1;
    key_table *table = nullptr;
    for (uint32_t iteration = 0; iteration < 60; iteration++) {
        if (!table || random_below(&seed, 2)) {
            key_table_destroy(table);
            table = key_table_create();
            key_table_reserve(table, random_below(&seed, 2) * 3000);
        }
        keyed_sample sample = key_generator_create_sample(
            &seed, key_generator_choose_options(&seed, iteration, 6000));
        uint32_t *slots = compute_expected_slots(&sample);
        for (uint32_t i = 0, first = 0; i < sample.batch_count;
             first += sample.batches[i++].rows.count)
            check_batch(table, &sample.batches[i].rows, slots + first, random_below(&seed, 2));
        key_table_clear(table);
        assert_int_equal(key_table_bytes(table), 0);
        free(slots);
        key_generator_free_sample(&sample);
    }
    key_table_destroy(table);
}

static uint32_t assign_number(key_table *table, double key) {
    return key_table_assign(table, &(column){.type = COLUMN_NUMBERS, .numbers = &key}, 1)->slots[0];
}

static uint32_t find_number(key_table *table, double key) {
    return key_table_find(table, &(column){.type = COLUMN_NUMBERS, .numbers = &key}, 1)[0];
}

static void distinguishes_dense_integers_from_other_numbers(void **state) {
    (void)state;
    const double distinct_keys[] = {1e-20,    0.5,    1 + 0x1p-52, NAN,
                                    INFINITY, 0x1p32, -0x1.8p52,   0x1p64};
    for (size_t i = 0; i < COUNT_OF(distinct_keys); i++) {
        key_table *table = key_table_create();
        for (int key = -5; key < 5; key++)
            assign_number(table, key);
        assert_int_equal(find_number(table, -0.0), 5);
        assert_int_equal(find_number(table, distinct_keys[i]), KEY_ABSENT);
        assert_int_equal(assign_number(table, distinct_keys[i]), 10);
        assert_int_equal(find_number(table, -0.0), 5);
        key_table_destroy(table);
    }
}

static void handles_ascending_descending_and_scattered_ids(void **state) {
    (void)state;
    constexpr int KEYS = 100003;
    const int64_t steps[] = {1, KEYS - 1, 7919};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        key_table *table = key_table_create();
        for (int64_t iteration = 0; iteration < 2 * (int64_t)KEYS; iteration++)
            assert_int_equal(
                assign_number(table, 1e12 + (double)((iteration + 1) * steps[i] % KEYS)),
                iteration % KEYS);
        key_table_destroy(table);
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(assigns_slots_by_first_appearance),
        cmocka_unit_test(distinguishes_dense_integers_from_other_numbers),
        cmocka_unit_test(handles_ascending_descending_and_scattered_ids),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
