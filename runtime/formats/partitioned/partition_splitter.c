#include "formats/partitioned/partition_splitter.h"

#include "base/arena.h"
#include "base/error.h"
#include "base/memory.h"
#include "formats/fields.h"
#include "formats/json/json_encoder.h"
#include "text/number.h"
#include "vector/packed_cell.h"

#include <math.h>
#include <stdlib.h>

typedef struct partition_splitter {
    kernel base;
    partition_field *fields;
    uint32_t field_count;
    byte_arena field_arena;

    /* The current record, as a table. */
    byte_buffer list;        /* a record without keys, converted to a LIST */
    byte_buffer shape;       /* the header and keys that `field_indexes` was computed for */
    uint32_t *field_indexes; /* for each field, the index of its entry, or NO_ENTRY */
    slice *entries;          /* the packed keys, if any, and then the packed values */
    size_t entries_capacity;
    byte_buffer text;
    byte_buffer key;

    byte_arena output_arena;
    slice keys[BATCH_ROWS];
    slice tables[BATCH_ROWS];
    batch output;
    bool has_output;
} partition_splitter;

constexpr uint32_t NO_ENTRY = UINT32_MAX;

static bool is_map(const char *table) {
    return packed_get_tag(table) == PACKED_MAP || packed_get_tag(table) == PACKED_ROW;
}

/* Appends `map`, whose keys are some of 1 to `length`, as a LIST with nulls at the others. */
static void append_dense_list(byte_buffer *list, const char *map, uint32_t length) {
    const char *key = map + PACKED_MAP_HEADER_SIZE, *value = packed_get_map_values(map);
    packed_append_header(list, PACKED_LIST, length);
    for (uint32_t index = 1; index <= length; index++) {
        if (packed_get_number(key) != index) {
            packed_append_tag(list, PACKED_NULL);
            continue;
        }
        byte_buffer_append(list, value, packed_size(value));
        key += PACKED_NUMBER_SIZE;
        value += packed_size(value);
    }
}

/* Returns the record at `row` as a MAP, ROW or LIST. */
static const char *get_table(partition_splitter *splitter, const batch *records, uint32_t row) {
    uint32_t width = batch_get_record_width(records, row);
    packed_tag tag = width == 1 ? packed_cell_tag(&records->columns[0], row) : PACKED_NIL;
    byte_buffer *list = &splitter->list;
    list->size = 0;
    if (tag == PACKED_MAP || tag == PACKED_ROW || tag == PACKED_LIST) {
        const char *table = records->columns[0].slices[row].data;
        uint32_t sparse_length = tag == PACKED_MAP ? field_get_sparse_list_length(table) : 0;
        if (sparse_length == 0)
            return table;
        append_dense_list(list, table, sparse_length);
        return list->data;
    }
    if (tag == PACKED_NUMBER_LIST) {
        const char *numbers = records->columns[0].slices[row].data;
        packed_append_header(list, PACKED_LIST, packed_get_count(numbers));
        for (size_t i = 0; i < packed_get_count(numbers); i++)
            packed_append_number(
                list, packed_load_double(numbers + PACKED_HEADER_SIZE + i * PACKED_DOUBLE_SIZE));
        return list->data;
    }
    packed_append_header(list, PACKED_LIST, width);
    for (uint32_t i = 0; i < width; i++) {
        size_t size = packed_cell_size(&records->columns[i], row);
        packed_write_cell(byte_buffer_reserve(list, size), &records->columns[i], row);
        list->size += size;
    }
    return list->data;
}

static void index_entries(partition_splitter *splitter, const char *table) {
    size_t entry_count = (size_t)packed_get_count(table) * (is_map(table) ? 2 : 1);
    const char *entry = table + (is_map(table) ? PACKED_MAP_HEADER_SIZE : PACKED_HEADER_SIZE);
    RESERVE(splitter->entries, splitter->entries_capacity, entry_count + 1);
    for (size_t i = 0; i < entry_count; i++) {
        splitter->entries[i] = (slice){entry, (uint32_t)packed_size(entry)};
        entry += splitter->entries[i].size;
    }
}

/* A CSV row's keys match as they do in reads. Any other key must be equal to `name`. */
static uint32_t find_key(const partition_splitter *splitter, const char *map, slice name) {
    field_search search = {.name = name};
    for (uint32_t i = 0; i < packed_get_count(map); i++)
        if (packed_get_tag(splitter->entries[i].data) == PACKED_STRING)
            field_search_visit(&search, packed_get_string(splitter->entries[i].data), i);
    bool is_found = packed_get_tag(map) == PACKED_ROW ? field_search_succeeded(&search)
                                                      : search.has_exact_match;
    return is_found ? search.index : NO_ENTRY;
}

static bool find_fields(partition_splitter *splitter, const char *table) {
    uint32_t count = packed_get_count(table);
    size_t shape_size =
        is_map(table) ? (size_t)(packed_get_map_values(table) - table) : PACKED_HEADER_SIZE;
    if (shape_size == splitter->shape.size && memcmp(table, splitter->shape.data, shape_size) == 0)
        return true;
    for (uint32_t i = 0; i < splitter->field_count; i++) {
        const partition_field *field = &splitter->fields[i];
        uint32_t position = (uint32_t)field->position;
        if (is_map(table))
            splitter->field_indexes[i] = find_key(splitter, table, field->name);
        else if (field->position >= 0 || count == 0)
            splitter->field_indexes[i] = position < count ? position : NO_ENTRY;
        else
            return field_report_value_error(
                "partitionBy needs named fields, but a record has only the values", table,
                "return a table with keys, or in a CSV save name the values with columns = {...}");
    }
    splitter->shape.size = 0;
    byte_buffer_append(&splitter->shape, table, shape_size);
    return true;
}

static bool append_value_text(byte_buffer *text, const char *value) {
    packed_tag tag = packed_get_tag(value);
    if (tag == PACKED_STRING) {
        slice string = packed_get_string(value);
        byte_buffer_append(text, string.data, string.size);
        return field_check_utf8(string);
    }
    if (tag == PACKED_NUMBER && isfinite(packed_get_number(value))) {
        number_append(text, packed_get_number(value) + 0.0); /* turns -0 into 0 */
        return true;
    }
    if (tag >= PACKED_NUMBER_LIST && tag <= PACKED_ROW)
        return field_report_value_error("a partitionBy field cannot hold the table", value,
                                        "use a string, a number or a boolean");
    return tag == PACKED_NIL || tag == PACKED_NULL || json_append_packed(text, value, JSON_EXACT);
}

static slice copy_to_arena(byte_arena *arena, const char *data, size_t size) {
    return (slice){memcpy(arena_allocate(arena, size), data, size), (uint32_t)size};
}

/* Sets `splitter->key`, and sets the size of each partition field's entries to 0. */
static bool extract_key(partition_splitter *splitter, const char *table) {
    slice *values = splitter->entries + (is_map(table) ? packed_get_count(table) : 0);
    splitter->key.size = 0;
    for (uint32_t i = 0; i < splitter->field_count; i++) {
        uint32_t index = splitter->field_indexes[i];
        splitter->text.size = 0;
        if (index != NO_ENTRY) {
            if (!append_value_text(&splitter->text, values[index].data))
                return false;
            splitter->entries[index].size = values[index].size = 0;
        }
        number_append_uint64(&splitter->key, splitter->text.size);
        byte_buffer_append(&splitter->key, ":", 1);
        byte_buffer_append(&splitter->key, splitter->text.data, splitter->text.size);
    }
    return true;
}

/* Returns a copy of `table` without the entries of size 0. */
static slice pack_remaining_entries(partition_splitter *splitter, const char *table) {
    uint32_t count = packed_get_count(table), remaining_count = 0;
    size_t entry_count = (size_t)count * (is_map(table) ? 2 : 1);
    uint32_t keys_size = 0, size = is_map(table) ? PACKED_MAP_HEADER_SIZE : PACKED_HEADER_SIZE;
    for (size_t i = 0; i < entry_count; i++) {
        size += splitter->entries[i].size;
        keys_size += i < count ? splitter->entries[i].size : 0;
        remaining_count += i < count && splitter->entries[i].size > 0;
    }
    /* The empty Lua table packs as a LIST, but here it is a record with no fields. */
    bool has_keys = is_map(table) || count == 0;
    size = count == 0 ? PACKED_MAP_HEADER_SIZE : size;
    packed_tag map_tag = is_map(table) ? packed_get_tag(table) : PACKED_MAP;
    char *copy = arena_allocate(&splitter->output_arena, size);
    char *out = has_keys ? packed_write_map_header(copy, map_tag, remaining_count, keys_size)
                         : packed_write_header(copy, PACKED_LIST, remaining_count);
    for (size_t i = 0; i < entry_count; i++)
        out = mempcpy(out, splitter->entries[i].data, splitter->entries[i].size);
    return (slice){copy, has_keys ? size : (uint32_t)packed_compact_list(copy, size)};
}

static bool add_batch(kernel *self, uint32_t input, const batch *records) {
    (void)input;
    partition_splitter *splitter = (partition_splitter *)self;
    arena_clear(&splitter->output_arena);
    for (uint32_t row = 0; row < records->count; row++) {
        const char *table = get_table(splitter, records, row);
        index_entries(splitter, table);
        if (!find_fields(splitter, table) || !extract_key(splitter, table))
            return false;
        splitter->keys[row] =
            copy_to_arena(&splitter->output_arena, splitter->key.data, splitter->key.size);
        splitter->tables[row] = pack_remaining_entries(splitter, table);
    }
    splitter->output.count = records->count;
    splitter->has_output = records->count > 0;
    return true;
}

static bool next_batch(kernel *self, const batch **records) {
    partition_splitter *splitter = (partition_splitter *)self;
    *records = splitter->has_output ? &splitter->output : nullptr;
    splitter->has_output = false;
    return true;
}

static void destroy(kernel *self) {
    partition_splitter *splitter = (partition_splitter *)self;
    arena_free(&splitter->field_arena);
    arena_free(&splitter->output_arena);
    byte_buffer_free(&splitter->list);
    byte_buffer_free(&splitter->shape);
    byte_buffer_free(&splitter->text);
    byte_buffer_free(&splitter->key);
    free(splitter->entries);
    free(splitter);
}

kernel *partition_splitter_create(const partition_field *fields, uint32_t field_count) {
    static const kernel_methods methods = {
        .add = add_batch, .next = next_batch, .destroy = destroy};
    partition_splitter *splitter = NEW(partition_splitter);
    byte_arena *arena = &splitter->field_arena;
    splitter->base.methods = &methods;
    splitter->field_count = field_count;
    splitter->fields = arena_allocate_aligned(arena, field_count * sizeof *fields);
    splitter->field_indexes = arena_allocate_aligned(arena, field_count * sizeof(uint32_t));
    for (uint32_t i = 0; i < field_count; i++)
        splitter->fields[i] = (partition_field){
            copy_to_arena(arena, fields[i].name.data, fields[i].name.size), fields[i].position};
    byte_buffer_reserve(&splitter->text, 1);
    splitter->output.width = 2;
    splitter->output.columns[0] = (column){.type = COLUMN_STRINGS, .slices = splitter->keys};
    splitter->output.columns[1] = (column){.type = COLUMN_PACKED, .slices = splitter->tables};
    return &splitter->base;
}

static slice get_key(const column *keys, uint32_t row) {
    return keys->type == COLUMN_STRINGS ? keys->slices[row]
                                        : packed_get_string(keys->slices[row].data);
}

void partition_splitter_get_run(const batch *records, uint32_t first_row, slice *key, batch *run) {
    *key = get_key(&records->columns[0], first_row);
    uint32_t end_row = first_row + 1;
    while (end_row < records->count &&
           packed_compare_bytes(get_key(&records->columns[0], end_row), *key) == 0)
        end_row++;
    run->count = end_row - first_row;
    run->width = 1;
    run->ragged = false;
    run->columns[0] =
        (column){.type = COLUMN_PACKED, .slices = records->columns[1].slices + first_row};
}
