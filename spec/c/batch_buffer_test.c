/* Tests batch_buffer and batch_gather against serialised copies of random records. */
#include "record_generator.h"
#include "variant/packed.h"
#include "vector/gather.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

constexpr int SELECTED_COUNT = 200;

static void select_random_rows(uint64_t *seed, const batch *source, uint32_t *rows) {
    for (uint32_t i = 0; i < SELECTED_COUNT; i++)
        rows[i] = random_below(seed, source->count);
}

static void appends_selected_rows_of_any_shape(void **state) {
    (void)state;
    batch_buffer source = {};
    batch_buffer buffer = {};
    for (uint64_t iteration = 0; iteration < 30; iteration++) {
        uint64_t seed = iteration;
        byte_buffer expected = {};
        byte_buffer actual = {};
        batch_buffer_clear(&buffer);
        for (uint32_t appends = 1 + iteration % 15; appends > 0; appends--) {
            uint32_t rows[SELECTED_COUNT];
            select_random_rows(&seed, generate_batch(&seed, 100, &source), rows);
            batch_buffer_append_rows(&buffer, &source.rows, rows, SELECTED_COUNT);
            for (uint32_t i = 0; i < SELECTED_COUNT; i++)
                serialize_row(&expected, &source.rows, rows[i]);
        }
        serialize_batch(&actual, &buffer.rows);
        assert_same_serialization(&actual, &expected);
    }
    batch_buffer_free(&source);
    batch_buffer_free(&buffer);
}

static void preserves_uniform_types_and_counts_bytes(void **state) {
    (void)state;
    static const char text[BYTES_PADDING + 3] = "abc";
    batch records = {.count = 1, .width = 2};
    records.columns[0] = (column){.type = COLUMN_NUMBERS, .numbers = &(double){1}};
    records.columns[1] = (column){.type = COLUMN_STRINGS, .slices = &(slice){text, 3}};
    batch_buffer buffer = {};
    for (int i = 0; i < 5000; i++)
        batch_buffer_append(&buffer, &records);

    assert_int_equal(buffer.rows.columns[0].type, COLUMN_NUMBERS);
    assert_int_equal(buffer.rows.columns[1].type, COLUMN_STRINGS);
    assert_false(buffer.rows.ragged);
    assert_int_equal(batch_buffer_bytes(&buffer), 5000 * (sizeof(double) + sizeof(slice) + 3));
    batch_buffer_clear(&buffer);
    assert_int_equal(batch_buffer_bytes(&buffer), 0);
    batch_buffer_free(&buffer);
}

/* Serialises one side of a joined record, without the record terminator. */
static void serialize_side(byte_buffer *serialized, const batch *side, uint32_t row) {
    if (row == GATHER_NO_ROW) {
        packed_append_tag(serialized, PACKED_NIL);
    } else {
        serialize_row(serialized, side, row);
        serialized->size--;
    }
}

static void gathers_two_sides_with_missing_rows(void **state) {
    (void)state;
    batch_buffer sides[2] = {};
    batch_gather gather = {};
    for (uint64_t iteration = 0; iteration < 200; iteration++) {
        uint64_t seed = iteration;
        uint32_t rows[2][SELECTED_COUNT];
        batch_gather_begin(&gather, SELECTED_COUNT);
        for (int side = 0; side < 2; side++) {
            select_random_rows(&seed, generate_batch(&seed, 50, &sides[side]), rows[side]);
            for (uint32_t missing = random_below(&seed, 2) * 20; missing > 0; missing--)
                rows[side][random_below(&seed, SELECTED_COUNT)] = GATHER_NO_ROW;
            batch_gather_optional(&gather, &sides[side].rows, 0, rows[side]);
        }
        byte_buffer expected = {};
        byte_buffer actual = {};
        for (uint32_t i = 0; i < SELECTED_COUNT; i++) {
            serialize_side(&expected, &sides[0].rows, rows[0][i]);
            serialize_side(&expected, &sides[1].rows, rows[1][i]);
            packed_append_tag(&expected, PACKED_ABSENT);
        }
        serialize_batch(&actual, batch_gather_end(&gather));
        assert_same_serialization(&actual, &expected);
    }
    batch_buffer_free(&sides[0]);
    batch_buffer_free(&sides[1]);
    batch_gather_free(&gather);
}

static void gathers_one_nil_from_an_empty_side(void **state) {
    (void)state;
    batch_gather gather = {};
    batch_gather_begin(&gather, 1);
    batch_gather_optional(&gather, &(batch){}, 1, &(uint32_t){GATHER_NO_ROW});
    const batch *records = batch_gather_end(&gather);
    assert_int_equal(records->width, 1);
    assert_int_equal(records->columns[0].slices[0].data[0], PACKED_NIL);
    batch_gather_free(&gather);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(appends_selected_rows_of_any_shape),
        cmocka_unit_test(preserves_uniform_types_and_counts_bytes),
        cmocka_unit_test(gathers_two_sides_with_missing_rows),
        cmocka_unit_test(gathers_one_nil_from_an_empty_side),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
