#include "record_generator.h"

#include "variant/packed.h"
#include "vector/packed_column.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

uint32_t random_below(uint64_t *seed, uint32_t limit) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(((*seed >> 32) * limit) >> 32);
}

typedef struct column_shape {
    column_type type;
    double base;
    uint32_t span;
    bool has_edge_cases;
} column_shape;

static column_shape generate_shape(uint64_t *seed) {
    static const double bases[] = {0, -7, 0.25, -0.0, 1.7e12, 0x1p50 - 9, -0x1p53, 1e300};
    static const uint32_t spans[] = {1, 2, 256, 257, 65536, 65537, 1 << 30, UINT32_MAX};
    column_shape shape;
    shape.type = (column_type)random_below(seed, 3);
    shape.base = bases[random_below(seed, COUNT_OF(bases))];
    shape.span = spans[random_below(seed, COUNT_OF(spans))];
    shape.has_edge_cases = random_below(seed, 4) == 0;
    return shape;
}

static double generate_number(uint64_t *seed, column_shape shape) {
    static const double edge_cases[] = {-0.0, NAN, -NAN, INFINITY, 0.5, 5e-324, 0x1p63, -0x1.8p52};
    if (shape.has_edge_cases && random_below(seed, 50) == 0)
        return edge_cases[random_below(seed, COUNT_OF(edge_cases))];
    return shape.span == 1 ? shape.base : shape.base + random_below(seed, shape.span);
}

static void append_text(uint64_t *seed, column_shape shape, byte_buffer *bytes) {
    bool is_long = shape.has_edge_cases && random_below(seed, 200) == 0;
    uint32_t size = is_long ? random_below(seed, 90000) : random_below(seed, shape.span % 97 + 1);
    memset(byte_buffer_reserve(bytes, size), (int)random_below(seed, 256), size);
    if (size)
        bytes->data[bytes->size + random_below(seed, size)] = '!';
    bytes->size += size;
}

static void append_packed(uint64_t *seed, column_shape shape, byte_buffer *bytes) {
    uint32_t kind = random_below(seed, 3);
    if (kind == 2) {
        packed_append_header(bytes, PACKED_LIST, 2);
        packed_append_string(bytes, "item", 4);
    }
    if (kind == 0)
        packed_append_tag(bytes, PACKED_TRUE);
    else
        packed_append_number(bytes, generate_number(seed, shape));
}

typedef struct generated_column {
    double numbers[BATCH_ROWS];
    slice slices[BATCH_ROWS];
    byte_buffer bytes;
} generated_column;

static column fill_column(uint64_t *seed, uint32_t count, generated_column *values) {
    column_shape shape = generate_shape(seed);
    if (shape.type == COLUMN_NUMBERS) {
        for (uint32_t row = 0; row < count; row++)
            values->numbers[row] = generate_number(seed, shape);
        return (column){.type = COLUMN_NUMBERS, .numbers = values->numbers};
    }
    for (uint32_t row = 0; row < count; row++) {
        size_t start = values->bytes.size;
        (shape.type == COLUMN_STRINGS ? append_text : append_packed)(seed, shape, &values->bytes);
        values->slices[row].size = (uint32_t)(values->bytes.size - start);
    }
    const char *data = values->bytes.data;
    for (uint32_t row = 0; row < count; data += values->slices[row++].size)
        values->slices[row].data = data;
    return (column){.type = shape.type, .slices = values->slices};
}

static void append_uniform_rows(uint64_t *seed, uint32_t count, batch_buffer *buffer) {
    static generated_column columns[3];
    batch records = {.count = count, .width = 1 + random_below(seed, COUNT_OF(columns))};
    for (uint32_t index = 0; index < records.width; index++)
        records.columns[index] = fill_column(seed, count, &columns[index]);

    byte_buffer expected = {};
    byte_buffer actual = {};
    serialize_batch(&expected, &buffer->rows);
    serialize_batch(&expected, &records);
    batch_buffer_append(buffer, &records);
    for (uint32_t index = 0; index < records.width; index++)
        byte_buffer_free(&columns[index].bytes);
    serialize_batch(&actual, &buffer->rows);
    assert_same_serialization(&actual, &expected);
}

const batch *generate_batch(uint64_t *seed, uint32_t count, batch_buffer *buffer) {
    uint32_t second_shape_count = random_below(seed, 4) == 0 ? count / 2 : 0;
    batch_buffer_clear(buffer);
    append_uniform_rows(seed, count - second_shape_count, buffer);
    append_uniform_rows(seed, second_shape_count, buffer);
    return &buffer->rows;
}

void serialize_row(byte_buffer *serialized, const batch *records, uint32_t row) {
    bool ended = false;
    for (uint32_t index = 0; index < records->width; index++) {
        const column *values = &records->columns[index];
        if (values->type == COLUMN_PACKED && values->slices[row].data[0] == PACKED_ABSENT) {
            assert_true(records->ragged);
            ended = true;
        } else {
            assert_false(ended);
            packed_append_cell(serialized, values, row);
        }
    }
    packed_append_tag(serialized, PACKED_ABSENT);
}

void serialize_batch(byte_buffer *serialized, const batch *records) {
    for (uint32_t row = 0; row < records->count; row++)
        serialize_row(serialized, records, row);
}

bool drain_reader(kernel *reader, byte_buffer *serialized) {
    const batch *records;
    bool ok;
    while ((ok = kernel_next(reader, &records)) && records) {
        assert_in_range(records->count, 1, BATCH_ROWS);
        serialize_batch(serialized, records);
    }
    kernel_destroy(reader);
    return ok;
}

void assert_same_serialization(byte_buffer *actual, byte_buffer *expected) {
    assert_int_equal(actual->size, expected->size);
    assert_true(actual->size == 0 || memcmp(actual->data, expected->data, actual->size) == 0);
    byte_buffer_free(actual);
    byte_buffer_free(expected);
}
