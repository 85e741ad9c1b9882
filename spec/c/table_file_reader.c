#include "table_file_reader.h"

#include "io/file_listing.h"
#include "variant/packed_access.h"
#include "vector/packed_column.h"

#include <stdio.h>
#include <stdlib.h>

static void assert_condition(bool condition, const char *description) {
    if (!condition) {
        (void)fprintf(stderr, "assertion failed: %s\n", description);
        abort();
    }
}

bool table_file_records_equal(const byte_buffer *a, const byte_buffer *b) {
    return a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}

static file_split create_whole_file_split(const char *path) {
    file_entry entry;
    assert_condition(file_inspect(path, &entry), "the file exists");
    return (file_split){{path, entry.size, entry.version}, 0, entry.size};
}

/* Checks the last field of the packed `map` against `tables`, unless its key is duplicated. */
static void check_field(table_source *tables, const char *map, uint32_t row) {
    if (packed_get_count(map) == 0)
        return;
    const char *key = map + PACKED_MAP_HEADER_SIZE, *value = packed_get_map_values(map);
    for (uint32_t i = 1; i < packed_get_count(map); i++) {
        key += packed_size(key);
        value += packed_size(value);
    }
    for (const char *other = map + PACKED_MAP_HEADER_SIZE; other < key; other += packed_size(other))
        if (packed_compare(other, key) == 0)
            return;
    slice name = packed_get_string(key);
    const column *values = tables->get_field(tables, name.data, name.size);
    if (!values)
        return;
    if (values->type == COLUMN_TABLES) {
        check_field(values->tables, value, row);
        values = values->tables->materialize(values->tables);
    }
    byte_buffer cell = {};
    packed_append_cell(&cell, values, row);
    assert_condition(cell.size == packed_size(value) && memcmp(cell.data, value, cell.size) == 0,
                     "a field agrees with its record");
    byte_buffer_free(&cell);
}

static bool drain_reader(kernel *reader, byte_buffer *records) {
    const batch *next = nullptr;
    bool succeeded;
    while ((succeeded = kernel_next(reader, &next)) && next) {
        table_source *tables = next->columns[0].tables;
        for (uint32_t row = 0; row < next->count; row++) {
            size_t start = records->size;
            packed_append_cell(records, tables->materialize(tables), row);
            const char *record = records->data + start;
            size_t size = records->size - start;
            assert_condition(packed_validate(record, size) == size, "a record is well formed");
            if (packed_get_tag(record) == PACKED_MAP || packed_get_tag(record) == PACKED_ROW)
                check_field(tables, record, row);
        }
    }
    kernel_destroy(reader);
    return succeeded;
}

/* Reads CSV with `layout`, or JSON if `layout` is nullptr. */
static bool read_splits(file_split split, const csv_layout *layout, uint64_t split_size,
                        byte_buffer *records) {
    for (; split.start < split.file.size; split.start = split.end) {
        split.end = split.start + MIN_OF(split_size, split.file.size - split.start);
        split_reader *input = split_reader_create(&split, 1, nullptr);
        if (!drain_reader(layout ? csv_reader_create(input, layout, 1)
                                 : json_reader_create(input, JSON_DETECT, nullptr),
                          records))
            return false;
    }
    return true;
}

bool table_file_read_csv(const char *path, const csv_options *options, uint64_t split_size,
                         byte_buffer *records) {
    file_split split = create_whole_file_split(path);
    split_reader *input = split_reader_create(&split, 1, nullptr);
    csv_detector *detector = csv_detector_create(options);
    bool found;
    const csv_layout *layout =
        split_reader_open_next(input, &found) ? csv_detect_layout(detector, input) : nullptr;
    bool succeeded = layout && read_splits(split, layout, split_size, records);
    csv_detector_destroy(detector);
    split_reader_destroy(input);
    return succeeded;
}

static bool read_array(file_split split, uint64_t split_size, byte_buffer *records) {
    json_nesting nesting = {};
    for (; split.start < split.file.size; split.start = split.end) {
        split.end = split.start + MIN_OF(split_size, split.file.size - split.start);
        split_reader *input = split_reader_create(&split, 1, nullptr);
        if (!drain_reader(json_reader_create(input, JSON_DETECT, split.start ? &nesting : nullptr),
                          records))
            return false;
        bool found;
        json_split_summary summary;
        input = split_reader_create(&split, 1, nullptr);
        assert_condition(split_reader_open_next(input, &found) &&
                             json_summarize_split(input, &summary),
                         "a split can be summarised");
        split_reader_destroy(input);
        json_nesting_advance(&nesting, &summary);
    }
    assert_condition(nesting.depth == 0 && !nesting.in_string,
                     "a well-formed array ends where it began");
    return true;
}

bool table_file_read_json(const char *path, uint64_t split_size, byte_buffer *records) {
    file_split split = create_whole_file_split(path);
    split_reader *input = split_reader_create(&split, 1, nullptr);
    bool found;
    json_framing framing =
        split_reader_open_next(input, &found) ? json_detect_framing(input) : JSON_DETECT;
    split_reader_destroy(input);
    if (framing == JSON_ARRAY)
        return read_array(split, split_size, records);
    return framing != JSON_DETECT &&
           read_splits(split, nullptr, framing == JSON_LINES ? split_size : UINT64_MAX, records);
}
