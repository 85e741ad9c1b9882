#include "key_generator.h"

#include "base/memory.h"
#include "variant/packed_access.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

key_generator_options key_generator_choose_options(uint64_t *seed, uint32_t iteration,
                                                   uint32_t max_record_count) {
    uint32_t record_count = random_below(seed, random_below(seed, 8) ? max_record_count : 4);
    return (key_generator_options){
        .family = (key_family)(iteration % KEY_FAMILY_COUNT),
        .key_count = 1 + (record_count >> random_below(seed, 5)),
        .record_count = record_count,
        .max_batch_rows = random_below(seed, 2) ? BATCH_ROWS : 100,
        .min_value_count = 1,
        .max_value_count = 1,
    };
}

static void append_integer(uint64_t *seed, int64_t integer, bool may_be_boxed, byte_buffer *out) {
    if (may_be_boxed && random_below(seed, 4) == 0) {
        packed_append_tag(out, PACKED_INT64);
        byte_buffer_append(out, &integer, sizeof integer);
    } else {
        packed_append_number(out, (double)integer);
    }
}

static double get_wide_number(uint32_t id) {
    static const double edge_cases[] = {NAN, INFINITY, -INFINITY, 0x1p63, 5e-324, 1e-20, -NAN};
    return id < COUNT_OF(edge_cases) ? edge_cases[id]
                                     : ldexp(id % 2 ? id : -1.0 * id, (int)id % 90 - 9);
}

/* Appends the digits of `id`, using bytes that are edge cases for key encodings. */
static void append_text(uint32_t id, uint32_t prefix_size, byte_buffer *out) {
    char text[128];
    uint32_t size = prefix_size;
    memset(text, 'p', size);
    for (; id > 0; id = (id - 1) / 3)
        text[size++] = "\0a\xff"[(id - 1) % 3];
    packed_append_string(out, text, size);
}

static void append_key(uint64_t *seed, key_family family, uint32_t id, bool varied,
                       byte_buffer *out) {
    switch (family) {
    case KEYS_SMALL_INTEGERS:
        append_integer(seed, (int64_t)id - 20, varied, out);
        break;
    case KEYS_WIDE_NUMBERS:
        packed_append_number(out, get_wide_number(id));
        break;
    case KEYS_SHORT_STRINGS:
        append_text(id, id % 5, out);
        break;
    case KEYS_PREFIXED_STRINGS:
        append_text(id, id % 2 ? 30 : 65, out);
        break;
    default:
        packed_append_header(out, PACKED_LIST, 2);
        append_text(id % 7, 9, out);
        append_integer(seed, id / 7, true, out);
    }
}

/* Appends a value that encodes `position`: a number, or any type if `varied`. */
static void append_value(uint64_t *seed, uint32_t position, bool varied, byte_buffer *out) {
    uint32_t choice = varied ? random_below(seed, 3) : 0;
    if (choice == 2)
        packed_append_header(out, PACKED_LIST, 1);
    if (choice == 0)
        packed_append_number(out, position);
    else
        append_text(position, 0, out);
}

/* Returns a one-row column of `value`, with the most specific column type. */
static column wrap_in_column(const char *value, double *number, slice *bytes) {
    if (packed_get_tag(value) == PACKED_NUMBER) {
        *number = packed_get_number(value);
        return (column){.type = COLUMN_NUMBERS, .numbers = number};
    }
    bool is_string = packed_get_tag(value) == PACKED_STRING;
    *bytes = is_string ? packed_get_string(value) : (slice){value, (uint32_t)packed_size(value)};
    return (column){.type = is_string ? COLUMN_STRINGS : COLUMN_PACKED, .slices = bytes};
}

static void append_record(batch_buffer *buffer, const byte_buffer *values) {
    double numbers[BATCH_COLUMNS];
    slice slices[BATCH_COLUMNS];
    batch single_row = {.count = 1};
    for (size_t offset = 0; offset < values->size;
         offset += packed_size(values->data + offset), single_row.width++)
        single_row.columns[single_row.width] = wrap_in_column(
            values->data + offset, &numbers[single_row.width], &slices[single_row.width]);
    batch_buffer_append(buffer, &single_row);
}

static void add_batch(uint64_t *seed, key_generator_options options, uint32_t count,
                      keyed_sample *sample) {
    batch_buffer *buffer = &sample->batches[sample->batch_count++];
    *buffer = (batch_buffer){};
    key_family family =
        options.family == KEYS_MIXED ? random_below(seed, KEYS_MIXED + 1) : options.family;
    bool varied_keys = family == KEYS_MIXED;
    bool varied_values = options.key_count % 2 && random_below(seed, 2);
    uint32_t value_counts = options.max_value_count - options.min_value_count + 1;
    byte_buffer packed_record = {};
    for (uint32_t i = 0; i < count; i++) {
        keyed_record *record = &sample->records[sample->record_count];
        record->position = sample->record_count++;
        append_key(seed, varied_keys ? random_below(seed, KEYS_MIXED) : family,
                   random_below(seed, options.key_count), varied_keys, &record->key);
        record->value_count = options.min_value_count + random_below(seed, value_counts);
        for (uint32_t value = 0; value < record->value_count; value++)
            append_value(seed, record->position, varied_values, &record->values);
        packed_record.size = 0;
        byte_buffer_append(&packed_record, record->key.data, record->key.size);
        byte_buffer_append(&packed_record, record->values.data, record->values.size);
        append_record(buffer, &packed_record);
    }
    byte_buffer_free(&packed_record);
}

keyed_sample key_generator_create_sample(uint64_t *seed, key_generator_options options) {
    keyed_sample sample = {.records =
                               memory_allocate_zeroed(options.record_count, sizeof(keyed_record))};
    size_t capacity = 0;
    while (sample.record_count < options.record_count) {
        uint32_t count = 1 + random_below(seed, options.max_batch_rows);
        RESERVE(sample.batches, capacity, sample.batch_count + 1);
        add_batch(seed, options, MIN_OF(count, options.record_count - sample.record_count),
                  &sample);
    }
    return sample;
}

void key_generator_free_sample(keyed_sample *sample) {
    for (uint32_t i = 0; i < sample->record_count; i++) {
        byte_buffer_free(&sample->records[i].key);
        byte_buffer_free(&sample->records[i].values);
    }
    for (uint32_t i = 0; i < sample->batch_count; i++)
        batch_buffer_free(&sample->batches[i]);
    free(sample->records);
    free(sample->batches);
}

static int compare_records(const void *a, const void *b, void *descending) {
    const keyed_record *left = a;
    const keyed_record *right = b;
    int order = packed_compare(left->key.data, right->key.data);
    if (order == 0)
        return (int)left->position - (int)right->position;
    return *(bool *)descending ? -order : order;
}

void key_generator_sort_sample(keyed_sample *sample, bool descending) {
    qsort_r(sample->records, sample->record_count, sizeof(keyed_record), compare_records,
            &descending);
}

uint32_t key_generator_find_run_end(const keyed_sample *sample, uint32_t first, const char *key) {
    while (first < sample->record_count &&
           packed_compare(sample->records[first].key.data, key) == 0)
        first++;
    return first;
}

void serialize_keyed_record(byte_buffer *serialized, const keyed_record *record) {
    byte_buffer_append(serialized, record->key.data, record->key.size);
    byte_buffer_append(serialized, record->values.data, record->values.size);
    packed_append_tag(serialized, PACKED_ABSENT);
}

static bool serialize_output(kernel *source, byte_buffer *serialized) {
    for (const batch *records; kernel_next(source, &records);) {
        if (!records)
            return true;
        assert_in_range(records->count, 1, BATCH_ROWS);
        serialize_batch(serialized, records);
    }
    return false;
}

bool feed_kernel(const keyed_sample *sample, kernel *target, uint32_t input,
                 byte_buffer *serialized) {
    for (uint32_t i = 0; i < sample->batch_count; i++)
        if (!kernel_add(target, input, &sample->batches[i].rows) ||
            !serialize_output(target, serialized))
            return false;
    return true;
}

bool finish_kernel(kernel *target, byte_buffer *serialized) {
    return kernel_finish(target) && serialize_output(target, serialized);
}

static int compare_slices(const void *a, const void *b) {
    return packed_compare_bytes(*(const slice *)a, *(const slice *)b);
}

static void sort_serialized_records(byte_buffer *serialized) {
    byte_buffer list = {};
    byte_buffer_reserve(&list, 0);
    for (size_t start = 0, end = 0; start < serialized->size; start = ++end) {
        while (serialized->data[end] != PACKED_ABSENT)
            end += packed_size(serialized->data + end);
        byte_buffer_append(&list, &(slice){serialized->data + start, (uint32_t)(end + 1 - start)},
                           sizeof(slice));
    }
    slice *records = (slice *)list.data;
    qsort(records, list.size / sizeof(slice), sizeof(slice), compare_slices);
    byte_buffer sorted = {};
    for (size_t i = 0; i < list.size / sizeof(slice); i++)
        byte_buffer_append(&sorted, records[i].data, records[i].size);
    byte_buffer_free(&list);
    byte_buffer_free(serialized);
    *serialized = sorted;
}

void assert_same_records_in_any_order(byte_buffer *actual, byte_buffer *expected) {
    sort_serialized_records(actual);
    sort_serialized_records(expected);
    assert_same_serialization(actual, expected);
}

bool add_packed_record(kernel *target, uint32_t input, byte_buffer *values) {
    batch_buffer buffer = {};
    byte_buffer ignored = {};
    append_record(&buffer, values);
    bool ok = kernel_add(target, input, &buffer.rows) && serialize_output(target, &ignored);
    batch_buffer_free(&buffer);
    byte_buffer_free(&ignored);
    byte_buffer_free(values);
    return ok;
}
