#include "vector/field_extraction.h"

#include "base/memory.h"
#include "vector/packed_cell.h"

#include <stdlib.h>

static const char NIL_VALUE[] = {PACKED_NIL, [BYTES_PADDING] = 0};
static const slice NIL_CELL = {NIL_VALUE, 1};

static inline size_t get_value_size(const char *value) {
    if (packed_get_tag(value) == PACKED_NUMBER)
        return PACKED_NUMBER_SIZE;
    if (packed_get_tag(value) == PACKED_STRING)
        return PACKED_HEADER_SIZE + (size_t)packed_get_count(value);
    return packed_size(value);
}

static inline slice get_value_at(const char *value, uint32_t index) {
    for (; index > 0; index--)
        value += get_value_size(value);
    return (slice){value, (uint32_t)get_value_size(value)};
}

static inline slice pack_number_item(extracted_column *out, uint32_t row, const char *item) {
    char *packed = out->packed_numbers + (size_t)row * PACKED_NUMBER_SIZE;
    packed_write_number(packed, packed_load_double(item));
    return (slice){packed, PACKED_NUMBER_SIZE};
}

static bool all_have_tag(const slice *values, uint32_t count, packed_tag tag) {
    for (uint32_t row = 0; row < count; row++)
        if (packed_get_tag(values[row].data) != tag)
            return false;
    return true;
}

/* Returns a column of the most specific type for the packed values in `out->slices`. */
static const column *specialize_column(extracted_column *out, uint32_t count) {
    out->values = (column){.type = COLUMN_PACKED, .slices = out->slices};
    if (all_have_tag(out->slices, count, PACKED_NUMBER)) {
        for (uint32_t row = 0; row < count; row++)
            out->numbers[row] = packed_get_number(out->slices[row].data);
        out->values = (column){.type = COLUMN_NUMBERS, .numbers = out->numbers};
    } else if (all_have_tag(out->slices, count, PACKED_STRING)) {
        for (uint32_t row = 0; row < count; row++)
            out->slices[row] = packed_get_string(out->slices[row].data);
        out->values.type = COLUMN_STRINGS;
    }
    return &out->values;
}

/* Returns the index of `name` among the keys of `table`, or the key count if it is missing. */
static uint32_t find_key(const char *table, slice name) {
    const char *key = table + PACKED_MAP_HEADER_SIZE;
    uint32_t key_index = 0;
    for (; key_index < packed_get_count(table); key_index++, key += get_value_size(key))
        if (packed_get_tag(key) == PACKED_STRING &&
            packed_compare_bytes(packed_get_string(key), name) == 0)
            break;
    return key_index;
}

const column *field_extract_by_name(extracted_column *out, const column *tables, uint32_t count,
                                    const char *name, uint32_t name_size) {
    slice header = {"", 0}; /* header and keys for which `key_index` is valid */
    uint32_t key_index = 0;
    for (uint32_t row = 0; row < count; row++) {
        const char *table = tables->slices[row].data;
        packed_tag tag = packed_get_tag(table);
        if (tag != PACKED_MAP && tag != PACKED_ROW)
            return nullptr;
        const char *values = packed_get_map_values(table);
        if (values - table != header.size || memcmp(table, header.data, header.size) != 0) {
            header = (slice){table, (uint32_t)(values - table)};
            key_index = find_key(table, (slice){name, name_size});
        }
        bool is_missing = key_index == packed_get_count(table);
        out->slices[row] = is_missing ? NIL_CELL : get_value_at(values, key_index);
        if ((is_missing && tag == PACKED_ROW) ||
            packed_get_tag(out->slices[row].data) == PACKED_CONVERSION_ERROR)
            return nullptr;
    }
    return specialize_column(out, count);
}

/* Returns false unless every list is a NUMBER_LIST with at least `position` items. */
static bool try_copy_number_items(double *out, const slice *lists, uint32_t count,
                                  uint32_t position) {
    size_t end = PACKED_HEADER_SIZE + position * sizeof(double);
    for (uint32_t row = 0; row < count; row++) {
        if (packed_get_tag(lists[row].data) != PACKED_NUMBER_LIST || lists[row].size < end)
            return false;
        out[row] = packed_load_double(lists[row].data + end - sizeof(double));
    }
    return true;
}

const column *field_extract_by_position(extracted_column *out, const column *lists, uint32_t count,
                                        uint32_t position) {
    if (position > 0 && try_copy_number_items(out->numbers, lists->slices, count, position)) {
        out->values = (column){.type = COLUMN_NUMBERS, .numbers = out->numbers};
        return &out->values;
    }
    for (uint32_t row = 0; row < count; row++) {
        const char *list = lists->slices[row].data, *items = list + PACKED_HEADER_SIZE;
        packed_tag tag = packed_get_tag(list);
        if (tag != PACKED_LIST && tag != PACKED_NUMBER_LIST)
            return nullptr;
        if (position == 0 || position > packed_get_count(list))
            out->slices[row] = NIL_CELL;
        else if (tag == PACKED_LIST)
            out->slices[row] = get_value_at(items, position - 1);
        else
            out->slices[row] = pack_number_item(out, row, items + (position - 1) * sizeof(double));
    }
    return specialize_column(out, count);
}

bool field_has_nil_value(const column *tables, uint32_t count) {
    for (const slice *table = tables->slices; table < tables->slices + count; table++) {
        if (packed_get_tag(table->data) != PACKED_MAP)
            continue;
        const char *value = packed_get_map_values(table->data);
        for (; value < table->data + table->size; value += get_value_size(value))
            if (packed_get_tag(value) == PACKED_NIL)
                return true;
    }
    return false;
}

bool field_contains_only_lists(const column *values, uint32_t count) {
    for (uint32_t row = 0; row < count; row++) {
        packed_tag tag = packed_cell_tag(values, row);
        if (tag != PACKED_LIST && tag != PACKED_NUMBER_LIST && tag != PACKED_NIL)
            return false;
    }
    return true;
}

typedef struct unnest_kernel {
    kernel base;
    const slice *lists;
    uint32_t list_count;
    uint32_t row;    /* index of the current list */
    uint32_t offset; /* byte offset of the next item, after the list's header */
    batch output;
    extracted_column items;
} unnest_kernel;

static bool add_lists(kernel *base, uint32_t input, const batch *records) {
    (void)input;
    unnest_kernel *self = (unnest_kernel *)base;
    self->lists = records->columns[0].slices;
    self->list_count = records->count;
    self->row = self->offset = 0;
    return true;
}

static bool produce_items(kernel *base, const batch **records) {
    unnest_kernel *self = (unnest_kernel *)base;
    uint32_t count = 0;
    while (self->row < self->list_count && count < BATCH_ROWS) {
        slice list = self->lists[self->row];
        if (PACKED_HEADER_SIZE + self->offset >= list.size) {
            self->row++;
            self->offset = 0;
            continue;
        }
        const char *item = list.data + PACKED_HEADER_SIZE + self->offset;
        bool is_number_list = packed_get_tag(list.data) == PACKED_NUMBER_LIST;
        slice cell =
            is_number_list ? pack_number_item(&self->items, count, item) : get_value_at(item, 0);
        self->items.slices[count++] = cell;
        self->offset += is_number_list ? sizeof(double) : cell.size;
    }
    self->output.count = count;
    self->output.columns[0] = *specialize_column(&self->items, count);
    *records = count > 0 ? &self->output : nullptr;
    return true;
}

static void destroy_kernel(kernel *base) {
    free(base);
}

kernel *field_create_unnest_kernel() {
    static const kernel_methods methods = {
        .add = add_lists, .next = produce_items, .destroy = destroy_kernel};
    unnest_kernel *self = NEW(unnest_kernel);
    self->base.methods = &methods;
    self->output.width = 1;
    return &self->base;
}
