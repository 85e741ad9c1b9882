#include "base/error.h"
#include "key_generator.h"
#include "operators/aggregate/grouper.h"
#include "storage/spill.h"
#include "variant/packed_access.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

constexpr int MAX_INPUTS = 3;

/* Appends a list of the concatenated values in `items`. */
static void append_list(byte_buffer *out, const byte_buffer *items, uint32_t count) {
    bool is_flat = count > 0;
    for (size_t offset = 0; offset < items->size; offset += packed_size(items->data + offset))
        is_flat &= items->data[offset] == PACKED_NUMBER;
    packed_append_header(out, is_flat ? PACKED_NUMBER_LIST : PACKED_LIST, count);
    for (size_t offset = 0; offset < items->size; offset += packed_size(items->data + offset))
        byte_buffer_append(out, items->data + offset + is_flat,
                           packed_size(items->data + offset) - is_flat);
}

static void append_group(byte_buffer *out, const keyed_record *records, uint32_t count) {
    byte_buffer items = {};
    for (const keyed_record *record = records; record < records + count; record++)
        if (record->value_count == 1)
            byte_buffer_append(&items, record->values.data, record->values.size);
        else
            append_list(&items, &record->values, record->value_count);
    append_list(out, &items, count);
    byte_buffer_free(&items);
}

/* The reference model: merges the sorted inputs. */
static void serialize_expected_groups(const keyed_sample *inputs, uint32_t input_count,
                                      byte_buffer *serialized) {
    uint32_t next[MAX_INPUTS] = {};
    for (;;) {
        const char *key = nullptr;
        for (uint32_t i = 0; i < input_count; i++)
            if (next[i] < inputs[i].record_count &&
                (!key || packed_compare(inputs[i].records[next[i]].key.data, key) < 0))
                key = inputs[i].records[next[i]].key.data;
        if (!key)
            return;
        byte_buffer_append(serialized, key, packed_size(key));
        for (uint32_t i = 0; i < input_count; i++) {
            uint32_t end = key_generator_find_run_end(&inputs[i], next[i], key);
            append_group(serialized, inputs[i].records + next[i], end - next[i]);
            next[i] = end;
        }
        packed_append_tag(serialized, PACKED_ABSENT);
    }
}

static void check_groups(uint64_t seed, size_t budget) {
    for (uint32_t iteration = 0; iteration < 30; iteration++) {
        uint32_t input_count = 1 + random_below(&seed, MAX_INPUTS);
        keyed_sample inputs[MAX_INPUTS];
        byte_buffer actual = {};
        kernel *grouper = grouper_create(input_count, budget);
        for (uint32_t input = 0; input < input_count; input++) {
            key_generator_options options = key_generator_choose_options(&seed, iteration, 4000);
            options.min_value_count = 1 + random_below(&seed, 4) / 3;
            options.max_value_count = options.min_value_count + random_below(&seed, 4) / 3;
            inputs[input] = key_generator_create_sample(&seed, options);
            assert_true(feed_kernel(&inputs[input], grouper, input, &actual));
            key_generator_sort_sample(&inputs[input], false);
        }
        assert_true(finish_kernel(grouper, &actual));
        kernel_destroy(grouper);

        byte_buffer expected = {};
        serialize_expected_groups(inputs, input_count, &expected);
        assert_same_records_in_any_order(&actual, &expected);
        for (uint32_t input = 0; input < input_count; input++)
            key_generator_free_sample(&inputs[input]);
    }
}

static void groups_in_memory(void **state) {
    (void)state;
    uint64_t spilled = spill_total_bytes();
    check_groups(1, SIZE_MAX);
    assert_int_equal(spill_total_bytes(), spilled);
}

static void groups_through_spills(void **state) {
    (void)state;
    uint64_t spilled = spill_total_bytes();
    check_groups(2, 40000);
    assert_true(spill_total_bytes() > spilled);
}

static void reports_the_key_of_an_oversized_group(void **state) {
    (void)state;
    kernel *grouper = grouper_create(1, 10000);
    byte_buffer bytes = {};
    for (int i = 0; i < 3000; i++) {
        packed_append_number(&bytes, i % 2 ? 12345 : i);
        packed_append_number(&bytes, i);
        assert_true(add_packed_record(grouper, 0, &bytes));
    }
    assert_false(finish_kernel(grouper, &bytes));
    assert_int_equal(error_get_kind(), ERROR_MEMORY);
    assert_non_null(strstr(error_get_message(), "key 12345 "));
    assert_non_null(strstr(error_get_message(), "reduceByKey"));
    byte_buffer_free(&bytes);
    kernel_destroy(grouper);
}

static void rejects_a_nil_or_missing_value(void **state) {
    (void)state;
    for (int has_nil = 0; has_nil < 2; has_nil++) {
        kernel *grouper = grouper_create(1, SIZE_MAX);
        byte_buffer record = {};
        packed_append_string(&record, "north", 5);
        if (has_nil)
            packed_append_tag(&record, PACKED_NIL);
        assert_false(add_packed_record(grouper, 0, &record));
        assert_int_equal(error_get_kind(), ERROR_INPUT);
        assert_non_null(
            strstr(error_get_message(), has_nil ? "\"north\" is nil" : "\"north\" has"));
        kernel_destroy(grouper);
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_in_memory),
        cmocka_unit_test(groups_through_spills),
        cmocka_unit_test(reports_the_key_of_an_oversized_group),
        cmocka_unit_test(rejects_a_nil_or_missing_value),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
