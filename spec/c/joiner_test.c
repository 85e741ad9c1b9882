#include "base/error.h"
#include "key_generator.h"
#include "operators/join/joiner.h"
#include "storage/spill.h"
#include "variant/packed.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

constexpr int KIND_COUNT = JOIN_ANTI + 1;

static bool is_filter(join_kind kind) {
    return kind == JOIN_SEMI || kind == JOIN_ANTI;
}

static bool keeps_unmatched(join_kind kind, int input) {
    return kind == JOIN_FULL ||
           (input == 0 ? kind == JOIN_LEFT || kind == JOIN_ANTI : kind == JOIN_RIGHT);
}

static void serialize_side(byte_buffer *out, const keyed_record *record) {
    if (record)
        byte_buffer_append(out, record->values.data, record->values.size);
    else
        packed_append_tag(out, PACKED_NIL);
}

static void serialize_pair(byte_buffer *out, const keyed_record *left, const keyed_record *right) {
    const byte_buffer *key = left ? &left->key : &right->key;
    byte_buffer_append(out, key->data, key->size);
    serialize_side(out, left);
    serialize_side(out, right);
    packed_append_tag(out, PACKED_ABSENT);
}

/* The reference model: finds the matches of each record of one sorted side in the other. */
static void serialize_expected_output(join_kind kind, const keyed_sample *sides, int input,
                                      byte_buffer *out) {
    const keyed_sample *other = &sides[1 - input];
    uint32_t first = 0;
    for (uint32_t i = 0; i < sides[input].record_count; i++) {
        const keyed_record *record = &sides[input].records[i];
        while (first < other->record_count &&
               packed_compare(other->records[first].key.data, record->key.data) < 0)
            first++;
        uint32_t end = key_generator_find_run_end(other, first, record->key.data);
        for (uint32_t match = first; input == 0 && !is_filter(kind) && match < end; match++)
            serialize_pair(out, record, &other->records[match]);
        if (kind == JOIN_SEMI && input == 0 && end > first)
            serialize_keyed_record(out, record);
        if (end > first || !keeps_unmatched(kind, input))
            continue;
        if (kind == JOIN_ANTI)
            serialize_keyed_record(out, record);
        else
            serialize_pair(out, input == 0 ? record : nullptr, input == 1 ? record : nullptr);
    }
}

static keyed_sample generate_side(uint64_t *seed, key_generator_options options, join_kind kind,
                                  int input) {
    if (!keeps_unmatched(kind, 1 - input) || is_filter(kind)) {
        options.min_value_count = !is_filter(kind) + random_below(seed, 2);
        options.max_value_count = options.min_value_count + random_below(seed, 2);
    }
    keyed_sample sample = key_generator_create_sample(seed, options);
    key_generator_sort_sample(&sample, false);
    return sample;
}

/* Probes one build side twice, with an unfinished probe in between. */
static void check_join(uint64_t *seed, const key_generator_options options[2], join_kind kind,
                       size_t budget) {
    int build_input = (int)random_below(seed, 2);
    keyed_sample sides[2];
    byte_buffer actual = {};
    kernel *joiner = joiner_create(kind, build_input, budget);
    sides[build_input] = generate_side(seed, options[0], kind, build_input);
    assert_true(feed_kernel(&sides[build_input], joiner, build_input, &actual));
    for (int probe = 0; probe < 2; probe++) {
        sides[1 - build_input] = generate_side(seed, options[1], kind, 1 - build_input);
        assert_true(feed_kernel(&sides[1 - build_input], joiner, 1 - build_input, &actual));
        assert_true(finish_kernel(joiner, &actual));
        byte_buffer expected = {};
        serialize_expected_output(kind, sides, 0, &expected);
        serialize_expected_output(kind, sides, 1, &expected);
        assert_same_records_in_any_order(&actual, &expected);

        joiner_restart(joiner);
        const batch *ignored;
        if (sides[1 - build_input].batch_count > 0)
            assert_true(
                kernel_add(joiner, 1 - build_input, &sides[1 - build_input].batches[0].rows) &&
                kernel_next(joiner, &ignored));
        joiner_restart(joiner);
        key_generator_free_sample(&sides[1 - build_input]);
    }
    key_generator_free_sample(&sides[build_input]);
    kernel_destroy(joiner);
}

static void check_joins(uint64_t seed, size_t budget) {
    for (uint32_t iteration = 0; iteration < KIND_COUNT * KEY_FAMILY_COUNT; iteration++) {
        key_generator_options options[] = {key_generator_choose_options(&seed, iteration, 1500),
                                           key_generator_choose_options(&seed, iteration, 1500)};
        check_join(&seed, options, iteration % KIND_COUNT, budget);
    }
}

static void joins_in_memory(void **state) {
    (void)state;
    uint64_t spilled = spill_total_bytes();
    check_joins(1, SIZE_MAX);
    assert_int_equal(spill_total_bytes(), spilled);
}

static void joins_through_spills(void **state) {
    (void)state;
    uint64_t spilled = spill_total_bytes();
    check_joins(2, 8000);
    assert_true(spill_total_bytes() > spilled);
}

/* Uses so few build records that keys are often unique, and batches so small that all rows often
 * match. */
static void joins_with_unique_keys(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (uint32_t iteration = 0; iteration < 10 * KIND_COUNT * KEY_FAMILY_COUNT; iteration++) {
        key_family family = iteration % KEY_FAMILY_COUNT;
        key_generator_options options[] = {{family, 5, 3, 2, 1, 1}, {family, 5, 30, 3, 1, 1}};
        check_join(&seed, options, iteration % KIND_COUNT, SIZE_MAX);
    }
}

/* With a zero budget, every build side needs the block nested-loop join. */
static void joins_hot_keys_in_chunks(void **state) {
    (void)state;
    uint64_t seed = 4;
    for (uint32_t iteration = 0; iteration < 4 * KIND_COUNT; iteration++) {
        key_family family = iteration % KEY_FAMILY_COUNT;
        key_generator_options options[] = {{family, 24, 30, 10, 1, 1}, {family, 24, 30, 10, 1, 1}};
        check_join(&seed, options, iteration % KIND_COUNT, 0);
    }
}

/* A large build side deduplicates each string column, unless its cardinality is high. */
static void joins_large_tables_of_strings(void **state) {
    (void)state;
    constexpr int ROWS = 20 * BATCH_ROWS;
    constexpr int TEXT_SIZE = 20;
    static char texts[ROWS][TEXT_SIZE + BYTES_PADDING];
    static double ids[ROWS];
    static slice low_cardinality[ROWS];
    static slice high_cardinality[ROWS];
    for (uint32_t row = 0; row < ROWS; row++) {
        ids[row] = row;
        high_cardinality[row] =
            (slice){texts[row], (uint32_t)sprintf(texts[row], "%0*u", TEXT_SIZE, row)};
        low_cardinality[row] = high_cardinality[row % 7];
    }
    batch all = {ROWS,
                 3,
                 false,
                 {{COLUMN_NUMBERS, .numbers = ids},
                  {COLUMN_STRINGS, .slices = low_cardinality},
                  {COLUMN_STRINGS, .slices = high_cardinality}}};
    kernel *joiner = joiner_create(JOIN_INNER, 1, SIZE_MAX);
    byte_buffer actual = {};
    for (uint32_t first = 0; first < 2 * ROWS; first += BATCH_ROWS) {
        batch chunk;
        const batch *joined;
        batch_view_rows(&chunk, &all, first % ROWS, BATCH_ROWS);
        assert_true(kernel_add(joiner, first < ROWS, &chunk));
        while (kernel_next(joiner, &joined) && joined)
            serialize_batch(&actual, joined);
    }
    kernel_destroy(joiner);

    byte_buffer expected = {};
    all.columns[all.width++] = all.columns[1];
    all.columns[all.width++] = all.columns[2];
    serialize_batch(&expected, &all);
    assert_same_serialization(&actual, &expected);
}

static bool add_numbers(kernel *joiner, uint32_t input, uint32_t width) {
    byte_buffer record = {};
    for (uint32_t i = 0; i < width; i++)
        packed_append_number(&record, 7);
    return add_packed_record(joiner, input, &record);
}

static void rejects_records_that_cannot_be_joined(void **state) {
    (void)state;
    const struct {
        join_kind kind;
        uint32_t widths[2];
        const char *message;
    } cases[] = {
        {JOIN_INNER, {2, 1}, "7 has a key and no value"},
        {JOIN_LEFT, {3, 3}, "must be pairs"},
        {JOIN_INNER, {BATCH_COLUMNS - 1, 3}, "(the key, 38 left and 2 right); the maximum is 40"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        kernel *joiner = joiner_create(cases[i].kind, 0, SIZE_MAX);
        assert_true(add_numbers(joiner, 0, cases[i].widths[0]));
        assert_false(add_numbers(joiner, 1, cases[i].widths[1]));
        assert_non_null(strstr(error_get_message(), cases[i].message));
        kernel_destroy(joiner);
    }
}

static void reports_key_kinds(void **state) {
    (void)state;
    kernel *joiner = joiner_create(JOIN_INNER, 0, SIZE_MAX);
    byte_buffer bytes = {};
    assert_true(add_numbers(joiner, 0, 2));
    assert_int_equal(joiner_get_key_kinds(joiner, 1), 0);
    packed_append_string(&bytes, "7", 1);
    packed_append_number(&bytes, 0);
    assert_true(add_packed_record(joiner, 1, &bytes));
    joiner_describe_key(joiner, 1, &bytes);
    byte_buffer_append(&bytes, "", 1);

    uint32_t left = joiner_get_key_kinds(joiner, 0);
    uint32_t right = joiner_get_key_kinds(joiner, 1);
    assert_false(joiner_check_key_kinds(left, "7", right, bytes.data));
    assert_non_null(strstr(error_get_message(), "right keys are all strings, such as \"7\""));
    assert_true(joiner_check_key_kinds(left, "7", right | KEY_KIND_NUMBER, bytes.data));
    assert_true(joiner_check_key_kinds(left, "7", 0, ""));
    byte_buffer_free(&bytes);
    kernel_destroy(joiner);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(joins_in_memory),
        cmocka_unit_test(joins_through_spills),
        cmocka_unit_test(joins_with_unique_keys),
        cmocka_unit_test(joins_hot_keys_in_chunks),
        cmocka_unit_test(joins_large_tables_of_strings),
        cmocka_unit_test(rejects_records_that_cannot_be_joined),
        cmocka_unit_test(reports_key_kinds),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
