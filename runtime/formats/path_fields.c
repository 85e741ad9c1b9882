#include "formats/path_fields.h"

#include "base/arena.h"
#include "base/memory.h"
#include "formats/column_name.h"
#include "formats/fields.h"
#include "vector/column_copy.h"
#include "vector/packed_cell.h"

#include <stddef.h>
#include <stdlib.h>

typedef struct path_field {
    slice name;
    slice value;   /* packed, for the current split */
    column values; /* `slices` is nullptr until the current batch needs the column */
} path_field;

/* One step in building the values of an output table from those of an input table. */
typedef struct merge_step {
    enum {
        COPY_VALUE,
        SKIP_VALUE,
        INSERT_FIELD
    } action;
    uint32_t field_index;
} merge_step;

typedef struct path_fields_reader {
    kernel base;
    table_source source;
    kernel *reader;
    const split_reader *input;
    split_fields *splits;
    path_field *fields;
    uint32_t field_count;
    byte_arena arena; /* the arguments */

    batch records;
    const split_fields *split;
    table_source *file_records;
    column whole;
    byte_arena batch_arena;

    /* The merge plan for tables whose header and keys are `input_header`. */
    slice input_header;
    byte_buffer output_header;
    merge_step *steps;
    size_t step_count, step_capacity;
    size_t last_edit_end; /* only COPY_VALUE steps follow this index */
    bool is_append_only;
} path_fields_reader;

static path_fields_reader *get_reader(table_source *source) {
    return (path_fields_reader *)((char *)source - offsetof(path_fields_reader, source));
}

static column create_constant_column(path_fields_reader *self, slice value) {
    uint32_t count = self->records.count;
    packed_tag tag = packed_get_tag(value.data);
    if (tag == PACKED_NUMBER) {
        double *numbers = arena_allocate_aligned(&self->batch_arena, count * sizeof *numbers);
        double number = packed_get_number(value.data);
        for (uint32_t row = 0; row < count; row++)
            numbers[row] = number;
        return (column){COLUMN_NUMBERS, .numbers = numbers};
    }
    slice *cells = arena_allocate_aligned(&self->batch_arena, count * sizeof *cells);
    slice cell = tag == PACKED_STRING ? packed_get_string(value.data) : column_get_nil_cell();
    for (uint32_t row = 0; row < count; row++)
        cells[row] = cell;
    return (column){tag == PACKED_STRING ? COLUMN_STRINGS : COLUMN_PACKED, .slices = cells};
}

static const column *get_field(table_source *source, const char *name, uint32_t name_size) {
    path_fields_reader *self = get_reader(source);
    packed_tag record_tag = self->split->record_tag;
    field_search search = {.name = {name, name_size}};
    for (uint32_t i = 0; record_tag != PACKED_LIST && i < self->field_count; i++)
        field_search_visit(&search, self->fields[i].name, i);
    if (record_tag == PACKED_MAP ? !search.has_exact_match : search.normalized_match_count == 0)
        return self->file_records->get_field(self->file_records, name, name_size);
    /* A JSON source has a column for every name, unless a record is not an object. */
    if (!field_search_succeeded(&search) ||
        (record_tag == PACKED_MAP &&
         !self->file_records->get_field(self->file_records, name, name_size)))
        return nullptr;
    path_field *field = &self->fields[search.index];
    if (!field->values.slices)
        field->values = create_constant_column(self, field->value);
    return &field->values;
}

/* Appends `step` to the plan, and its key to the output header unless it is a SKIP_VALUE. */
static void add_step(path_fields_reader *self, merge_step step, slice key) {
    RESERVE(self->steps, self->step_capacity, self->step_count + 1);
    self->is_append_only &=
        step.action == INSERT_FIELD || (step.action == COPY_VALUE && self->last_edit_end == 0);
    self->steps[self->step_count++] = step;
    if (step.action != COPY_VALUE)
        self->last_edit_end = self->step_count;
    if (step.action != SKIP_VALUE)
        packed_append_string(&self->output_header, key.data, key.size);
}

static bool is_replaced_key(const path_fields_reader *self, packed_tag tag, slice key) {
    for (uint32_t i = 0; i < self->field_count; i++)
        if (tag == PACKED_ROW ? column_name_matches(key, self->fields[i].name)
                              : packed_compare_bytes(key, self->fields[i].name) == 0)
            return true;
    return false;
}

static void plan_merge(path_fields_reader *self, slice header) {
    packed_tag tag = packed_get_tag(header.data);
    self->input_header = header;
    self->step_count = self->last_edit_end = 0;
    self->is_append_only = true;
    self->output_header.size = 0;
    byte_buffer_append(&self->output_header, header.data, PACKED_MAP_HEADER_SIZE);
    uint32_t next_field = 0, key_count = self->field_count;
    const char *key = header.data + PACKED_MAP_HEADER_SIZE;
    for (; key < header.data + header.size; key += packed_size(key)) {
        slice name = packed_get_string(key);
        for (; tag == PACKED_MAP && next_field < self->field_count &&
               packed_compare_bytes(self->fields[next_field].name, name) < 0;
             next_field++)
            add_step(self, (merge_step){INSERT_FIELD, next_field}, self->fields[next_field].name);
        bool is_replaced = is_replaced_key(self, tag, name);
        add_step(self, (merge_step){.action = is_replaced ? SKIP_VALUE : COPY_VALUE}, name);
        key_count += !is_replaced;
    }
    for (; next_field < self->field_count; next_field++)
        add_step(self, (merge_step){INSERT_FIELD, next_field}, self->fields[next_field].name);
    packed_write_map_header(self->output_header.data, tag, key_count,
                            (uint32_t)self->output_header.size - PACKED_MAP_HEADER_SIZE);
}

static slice extend_map(path_fields_reader *self, slice map) {
    const char *value = packed_get_map_values(map.data), *end = map.data + map.size;
    slice header = {map.data, (uint32_t)(value - map.data)}, added = self->split->values;
    if (packed_compare_bytes(header, self->input_header) != 0)
        plan_merge(self, header);
    char *start = arena_allocate(&self->batch_arena,
                                 self->output_header.size + (size_t)(end - value) + added.size);
    char *out = mempcpy(start, self->output_header.data, self->output_header.size);
    for (size_t i = 0; !self->is_append_only && i < self->last_edit_end; i++) {
        merge_step step = self->steps[i];
        slice item = step.action == INSERT_FIELD ? self->fields[step.field_index].value
                                                 : (slice){value, (uint32_t)packed_size(value)};
        if (step.action != INSERT_FIELD)
            value += item.size;
        if (step.action != SKIP_VALUE)
            out = mempcpy(out, item.data, item.size);
    }
    out = mempcpy(out, value, (size_t)(end - value));
    if (self->is_append_only)
        out = mempcpy(out, added.data, added.size);
    return (slice){start, (uint32_t)(out - start)};
}

static slice extend_list(path_fields_reader *self, slice list) {
    uint32_t count = packed_get_count(list.data);
    slice added = self->split->values;
    const char *items = list.data + PACKED_HEADER_SIZE;
    char *start = arena_allocate(&self->batch_arena, (size_t)list.size + count + added.size);
    char *out = packed_write_header(start, PACKED_LIST, count + self->field_count);
    if (packed_get_tag(list.data) == PACKED_LIST)
        out = mempcpy(out, items, list.size - PACKED_HEADER_SIZE);
    else
        for (uint32_t i = 0; i < count; i++)
            out = packed_write_number(out, packed_load_double(items + i * sizeof(double)));
    out = mempcpy(out, added.data, added.size);
    return (slice){start, (uint32_t)packed_compact_list(start, (size_t)(out - start))};
}

static const column *materialize(table_source *source) {
    path_fields_reader *self = get_reader(source);
    const column *tables = self->file_records->materialize(self->file_records);
    if (tables->type != COLUMN_PACKED)
        return tables;
    if (self->whole.slices)
        return &self->whole;
    packed_tag record_tag = self->split->record_tag;
    slice *rows = arena_allocate_aligned(&self->batch_arena, self->records.count * sizeof *rows);
    self->input_header = (slice){"", 0};
    for (uint32_t row = 0; row < self->records.count; row++) {
        slice table = tables->slices[row];
        rows[row] = record_tag == PACKED_LIST                  ? extend_list(self, table)
                    : packed_get_tag(table.data) == record_tag ? extend_map(self, table)
                                                               : table;
    }
    self->whole.slices = rows;
    return &self->whole;
}

static bool next_batch(kernel *base, const batch **records) {
    path_fields_reader *self = (path_fields_reader *)base;
    if (!kernel_next(self->reader, records))
        return false;
    if (!*records)
        return true;
    self->records.count = (*records)->count;
    self->file_records = (*records)->columns[0].tables;
    self->split = &self->splits[self->input->split_index];
    self->whole = (column){COLUMN_PACKED, .slices = nullptr};
    arena_clear(&self->batch_arena);
    const char *value = self->split->values.data;
    for (path_field *field = self->fields; field < self->fields + self->field_count; field++) {
        field->value = (slice){value, (uint32_t)packed_size(value)};
        field->values.slices = nullptr;
        value += field->value.size;
    }
    *records = &self->records;
    return true;
}

static void locate_row(kernel *base, uint32_t row, byte_buffer *location) {
    kernel_locate(((path_fields_reader *)base)->reader, row, location);
}

static void destroy(kernel *base) {
    path_fields_reader *self = (path_fields_reader *)base;
    kernel_destroy(self->reader);
    arena_free(&self->arena);
    arena_free(&self->batch_arena);
    byte_buffer_free(&self->output_header);
    free(self->steps);
    free(self);
}

static slice copy_to_arena(byte_arena *arena, slice bytes) {
    return (slice){memcpy(arena_allocate(arena, bytes.size), bytes.data, bytes.size), bytes.size};
}

kernel *path_fields_reader_create(kernel *reader, const split_reader *input, const char *names,
                                  uint32_t name_count, const split_fields *splits,
                                  uint32_t split_count) {
    static const kernel_methods methods = {
        .next = next_batch, .locate = locate_row, .destroy = destroy};
    path_fields_reader *self = NEW(path_fields_reader);
    self->base.methods = &methods;
    self->source = (table_source){get_field, materialize};
    self->reader = reader;
    self->input = input;
    self->field_count = name_count;
    self->fields = arena_allocate_aligned(&self->arena, name_count * sizeof *self->fields);
    for (uint32_t i = 0; i < name_count; i++, names += packed_size(names))
        self->fields[i].name = copy_to_arena(&self->arena, packed_get_string(names));
    self->splits = arena_allocate_aligned(&self->arena, split_count * sizeof *splits);
    for (uint32_t i = 0; i < split_count; i++)
        self->splits[i] =
            (split_fields){splits[i].record_tag, copy_to_arena(&self->arena, splits[i].values)};
    self->records.width = 1;
    self->records.columns[0] = (column){COLUMN_TABLES, .tables = &self->source};
    return &self->base;
}
