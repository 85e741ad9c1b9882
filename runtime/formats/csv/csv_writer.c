#include "formats/csv/csv_writer.h"

#include "base/arena.h"
#include "base/error.h"
#include "base/memory.h"
#include "formats/csv/csv.h"
#include "formats/csv/csv_encoder.h"
#include "formats/fields.h"
#include "operators/hash_table/key_table.h"
#include "vector/packed_cell.h"

#include <stdlib.h>

constexpr uint32_t NO_COLUMN = UINT32_MAX;
constexpr uint32_t OMITTED = UINT32_MAX - 1; /* has no column, and is already in `omitted_keys` */

typedef struct named_column {
    slice name;
    uint32_t column_index;
} named_column;

typedef struct csv_writer {
    kernel base;
    output_stream *output;
    csv_writer_options options;
    byte_arena arena;
    named_column *by_name; /* sorted */
    bool started;

    /* Caches the last table's key-to-column mapping, since most tables have the same keys. */
    byte_buffer shape;        /* the last table's header and keys */
    uint32_t *column_indexes; /* the column index of each key in `shape` */
    size_t column_indexes_capacity;
    const char **cells; /* for each column, the packed value to write, or nullptr */

    /* The inputs of the report. */
    bool *is_column_used;
    key_table *omitted_keys; /* created on first use */
    uint32_t max_value_count;
    bool is_record_truncated; /* the current record has a value that has no column */

    byte_buffer packed_report;
    slice report_slice;
    batch report;
    bool is_report_emitted;
} csv_writer;

static int compare_names(const void *a, const void *b) {
    return packed_compare_bytes(((const named_column *)a)->name, ((const named_column *)b)->name);
}

static uint32_t find_column_exact(const csv_writer *writer, const char *key) {
    if (packed_get_tag(key) != PACKED_STRING)
        return NO_COLUMN;
    named_column target = {packed_get_string(key), 0};
    const named_column *found =
        bsearch(&target, writer->by_name, writer->options.width, sizeof target, compare_names);
    return found ? found->column_index : NO_COLUMN;
}

/* Matches a CSV row's keys to a column as reads do: ignoring ASCII case and outer spaces. */
static bool match_normalized_name(csv_writer *writer, const char *row, uint32_t column_index) {
    field_search search = {.name = writer->options.names[column_index]};
    const char *key = row + PACKED_MAP_HEADER_SIZE;
    for (uint32_t i = 0; i < packed_get_count(row); i++, key += packed_size(key))
        if (writer->column_indexes[i] == NO_COLUMN && packed_get_tag(key) == PACKED_STRING)
            field_search_visit(&search, packed_get_string(key), i);
    if (field_search_succeeded(&search))
        writer->column_indexes[search.index] = column_index;
    return field_search_succeeded(&search);
}

static bool cache_key_mapping(csv_writer *writer, const char *map) {
    const csv_writer_options *options = &writer->options;
    const char *key = map + PACKED_MAP_HEADER_SIZE;
    RESERVE(writer->column_indexes, writer->column_indexes_capacity, packed_get_count(map));
    memset(writer->cells, 0, options->width * sizeof *writer->cells);
    for (uint32_t i = 0; i < packed_get_count(map); i++, key += packed_size(key)) {
        writer->column_indexes[i] = find_column_exact(writer, key);
        if (writer->column_indexes[i] != NO_COLUMN)
            writer->cells[writer->column_indexes[i]] = key;
    }

    for (uint32_t column_index = 0;
         packed_get_tag(map) == PACKED_ROW && column_index < options->width; column_index++) {
        if (writer->cells[column_index] || match_normalized_name(writer, map, column_index) ||
            !options->has_explicit_columns)
            continue;
        char *message = memory_format("there is no column '%.*s' in the row",
                                      (int)options->names[column_index].size,
                                      options->names[column_index].data);
        field_report_value_error(message, map, "correct the option columns");
        free(message);
        return false;
    }
    for (uint32_t i = 0; i < packed_get_count(map); i++)
        if (writer->column_indexes[i] != NO_COLUMN)
            writer->is_column_used[writer->column_indexes[i]] = true;
    writer->shape.size = 0;
    byte_buffer_append(&writer->shape, map, (size_t)(packed_get_map_values(map) - map));
    return true;
}

/* Adds the key of entry `index` of `map` to `omitted_keys`. */
static bool record_omitted_key(csv_writer *writer, const char *map, uint32_t index) {
    const char *key = map + PACKED_MAP_HEADER_SIZE;
    for (uint32_t i = 0; i < index; i++)
        key += packed_size(key);
    writer->column_indexes[index] = OMITTED;
    if (!writer->omitted_keys)
        writer->omitted_keys = key_table_create();
    if (key_table_count(writer->omitted_keys) == CSV_MAX_COLUMNS)
        return writer->options.has_explicit_columns ||
               error_set(ERROR_INPUT,
                         "the records have more than %d distinct fields; choose some with columns "
                         "= {...}, or use saveAsJsonFile",
                         CSV_MAX_COLUMNS);
    slice packed_key = {key, (uint32_t)packed_size(key)};
    key_table_assign(writer->omitted_keys, &(column){COLUMN_PACKED, .slices = &packed_key}, 1);
    return true;
}

/* append_map, append_list and append_record append `width` cells, each followed by a separator. */
static bool append_map(csv_writer *writer, byte_buffer *text, const char *map) {
    const csv_writer_options *options = &writer->options;
    if (!options->is_keyed && !options->has_explicit_columns)
        return field_report_value_error("the first records were lists or values, unlike", map,
                                        "make all records alike");
    const char *value = packed_get_map_values(map);
    size_t shape_size = (size_t)(value - map);
    if ((shape_size != writer->shape.size || memcmp(map, writer->shape.data, shape_size) != 0) &&
        !cache_key_mapping(writer, map))
        return false;
    memset(writer->cells, 0, options->width * sizeof *writer->cells);
    for (uint32_t i = 0; i < packed_get_count(map); i++, value += packed_size(value)) {
        if (writer->column_indexes[i] < OMITTED) {
            writer->cells[writer->column_indexes[i]] = value;
        } else if (options->reports_nil_fields || packed_get_tag(value) != PACKED_NIL) {
            writer->is_record_truncated = true;
            if (writer->column_indexes[i] == NO_COLUMN && !record_omitted_key(writer, map, i))
                return false;
        }
    }
    for (uint32_t column_index = 0; column_index < options->width; column_index++) {
        if (writer->cells[column_index] &&
            !csv_append_packed(text, options, writer->cells[column_index]))
            return false;
        byte_buffer_append(text, &options->separator, 1);
    }
    return true;
}

static bool check_positional_record(csv_writer *writer, uint32_t count) {
    const csv_writer_options *options = &writer->options;
    if (options->is_keyed)
        return error_set(ERROR_INPUT, "the first records were tables with keys, but a later one is "
                                      "not; make all records alike");
    writer->max_value_count = MAX_OF(writer->max_value_count, count);
    writer->is_record_truncated = count > options->width;
    return count <= options->width || !options->has_explicit_columns ||
           error_set(ERROR_INPUT,
                     "a record has %u values, but the table ends at column %u; name every column "
                     "with columns = {...}",
                     count, options->width);
}

static bool append_list(csv_writer *writer, byte_buffer *text, const char *list) {
    const csv_writer_options *options = &writer->options;
    uint32_t count = packed_get_count(list);
    const char *item = list + PACKED_HEADER_SIZE;
    if (count > 0 && !check_positional_record(writer, count))
        return false;
    for (uint32_t column_index = 0; column_index < options->width; column_index++) {
        if (column_index < count && packed_get_tag(list) == PACKED_NUMBER_LIST) {
            csv_append_number(text, options, packed_load_double(item));
            item += sizeof(double);
        } else if (column_index < count) {
            if (!csv_append_packed(text, options, item))
                return false;
            item += packed_size(item);
        }
        byte_buffer_append(text, &options->separator, 1);
    }
    return true;
}

static bool append_sparse_list(csv_writer *writer, byte_buffer *text, const char *map) {
    const csv_writer_options *options = &writer->options;
    uint32_t length = field_get_sparse_list_length(map);
    if (!check_positional_record(writer, length))
        return false;
    const char *key = map + PACKED_MAP_HEADER_SIZE, *value = packed_get_map_values(map);
    for (uint32_t index = 1; index <= options->width; index++) {
        if (index <= length && packed_get_number(key) == index) {
            if (!csv_append_packed(text, options, value))
                return false;
            key += PACKED_NUMBER_SIZE;
            value += packed_size(value);
        }
        byte_buffer_append(text, &options->separator, 1);
    }
    return true;
}

static bool append_cell(const csv_writer_options *options, byte_buffer *text, const column *values,
                        uint32_t row) {
    if (values->type == COLUMN_STRINGS)
        return csv_append_string(text, options, values->slices[row]);
    if (values->type == COLUMN_PACKED)
        return csv_append_packed(text, options, values->slices[row].data);
    csv_append_number(text, options, values->numbers[row]);
    return true;
}

static bool append_record(csv_writer *writer, byte_buffer *text, const batch *records,
                          uint32_t row) {
    const csv_writer_options *options = &writer->options;
    uint32_t count = batch_get_record_width(records, row);
    packed_tag single_value_tag =
        count == 1 ? packed_cell_tag(&records->columns[0], row) : PACKED_NIL;
    if (single_value_tag == PACKED_MAP &&
        field_get_sparse_list_length(records->columns[0].slices[row].data) > 0)
        return append_sparse_list(writer, text, records->columns[0].slices[row].data);
    if (single_value_tag == PACKED_MAP || single_value_tag == PACKED_ROW)
        return append_map(writer, text, records->columns[0].slices[row].data);
    if (single_value_tag == PACKED_LIST || single_value_tag == PACKED_NUMBER_LIST)
        return append_list(writer, text, records->columns[0].slices[row].data);
    if (!check_positional_record(writer, count))
        return false;
    for (uint32_t column_index = 0; column_index < options->width; column_index++) {
        if (column_index < count &&
            !append_cell(options, text, &records->columns[column_index], row))
            return false;
        byte_buffer_append(text, &options->separator, 1);
    }
    return true;
}

static bool write_header_once(kernel *self) {
    csv_writer *writer = (csv_writer *)self;
    const csv_writer_options *options = &writer->options;
    byte_buffer *text = output_stream_get_buffer(writer->output);
    for (uint32_t column_index = 0;
         !writer->started && options->header && column_index < options->width; column_index++) {
        if (!csv_append_string(text, options, options->names[column_index]))
            return false;
        byte_buffer_append(text, column_index + 1 < options->width ? &options->separator : "\n", 1);
    }
    writer->started = true;
    return true;
}

static bool add_batch(kernel *self, uint32_t input, const batch *records) {
    (void)input;
    csv_writer *writer = (csv_writer *)self;
    if (!write_header_once(self))
        return false;
    byte_buffer *text = output_stream_get_buffer(writer->output);
    for (uint32_t row = 0; row < records->count; row++) {
        size_t line = text->size;
        writer->is_record_truncated = false;
        if (!append_record(writer, text, records, row))
            return false;
        if (writer->is_record_truncated && !writer->options.has_explicit_columns) {
            text->size = line; /* the report makes the driver discard this file */
            continue;
        }
        if (text->size - line == writer->options.width)
            return error_set(ERROR_INPUT,
                             "a record has no value in any column, so it would read back as a "
                             "blank line; filter it out, or add a column that is never empty");
        text->data[text->size - 1] = '\n';
    }
    return output_stream_flush(writer->output);
}

static void append_omitted_keys(const csv_writer *writer, byte_buffer *report) {
    uint32_t key_count = writer->omitted_keys ? key_table_count(writer->omitted_keys) : 0;
    size_t start = report->size;
    packed_append_header(report, PACKED_LIST, key_count);
    for (uint32_t slot = 0; slot < key_count; slot++) {
        column keys;
        key_table_get_keys(writer->omitted_keys, slot, &keys);
        size_t size = packed_cell_size(&keys, 0);
        packed_write_cell(byte_buffer_reserve(report, size), &keys, 0);
        report->size += size;
    }
    report->size = start + packed_compact_list(report->data + start, report->size - start);
}

static bool finish_file(kernel *self) {
    csv_writer *writer = (csv_writer *)self;
    byte_buffer *report = &writer->packed_report;
    packed_append_header(report, PACKED_LIST, 3);
    append_omitted_keys(writer, report);
    packed_append_number(report, writer->max_value_count);
    packed_append_string(report, (const char *)writer->is_column_used, writer->options.width);
    writer->report_slice = (slice){report->data, (uint32_t)report->size};
    writer->report = (batch){
        .count = 1, .width = 1, .columns = {{COLUMN_PACKED, .slices = &writer->report_slice}}};
    return write_header_once(self);
}

static bool next_batch(kernel *self, const batch **records) {
    csv_writer *writer = (csv_writer *)self;
    *records = writer->report.count > 0 && !writer->is_report_emitted ? &writer->report : nullptr;
    writer->is_report_emitted = writer->report.count > 0;
    return true;
}

static void destroy(kernel *self) {
    csv_writer *writer = (csv_writer *)self;
    arena_free(&writer->arena);
    byte_buffer_free(&writer->shape);
    byte_buffer_free(&writer->packed_report);
    key_table_destroy(writer->omitted_keys);
    free(writer->is_column_used);
    free(writer->column_indexes);
    free(writer);
}

static void copy_names(csv_writer *writer, const slice *source_names, uint32_t width) {
    slice *names = arena_allocate_aligned(&writer->arena, width * sizeof *names);
    writer->by_name = arena_allocate_aligned(&writer->arena, width * sizeof *writer->by_name);
    writer->cells = arena_allocate_aligned(&writer->arena, width * sizeof *writer->cells);
    for (uint32_t column_index = 0; column_index < width; column_index++) {
        uint32_t size = source_names[column_index].size;
        names[column_index] = (slice){
            memcpy(arena_allocate(&writer->arena, size), source_names[column_index].data, size),
            size};
        writer->by_name[column_index] = (named_column){names[column_index], column_index};
    }
    qsort(writer->by_name, width, sizeof *writer->by_name, compare_names);
    writer->options.names = names;
}

kernel *csv_writer_create(output_stream *output, const csv_writer_options *options) {
    static const kernel_methods methods = {
        .add = add_batch, .finish = finish_file, .next = next_batch, .destroy = destroy};
    csv_writer *writer = NEW(csv_writer);
    writer->base.methods = &methods;
    writer->output = output;
    writer->options = *options;
    writer->is_column_used = memory_allocate_zeroed(options->width + 1, sizeof(bool));
    copy_names(writer, options->names, options->width);
    return &writer->base;
}
