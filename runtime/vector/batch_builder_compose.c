/* Packs tables from columns of field values, producing the same bytes as the Lua encoder. */
#include "vector/batch_builder.h"

#include "base/error.h"
#include "vector/packed_cell.h"

typedef struct table_columns {
    column fields[BATCH_COLUMNS];
    uint32_t count;
    slice keys;
    bool is_list;
} table_columns;

/* Both buffers are padded, so a short value is copied by one fixed-size inline move. */
static inline char *write_padded(char *out, slice bytes) {
    constexpr int INLINE_COPY_SIZE = 32;
    memmove(out, bytes.data, INLINE_COPY_SIZE);
    if (bytes.size > INLINE_COPY_SIZE)
        memcpy(out, bytes.data, bytes.size);
    return out + bytes.size;
}

static inline char *write_field(char *out, const column *field, uint32_t row) {
    if (field->type == COLUMN_NUMBERS)
        return packed_write_number(out, field->numbers[row]);
    if (field->type == COLUMN_STRINGS)
        out = packed_write_header(out, PACKED_STRING, field->slices[row].size);
    return write_padded(out, field->slices[row]);
}

static bool is_nil(const column *field, uint32_t row) {
    return packed_cell_tag(field, row) == PACKED_NIL;
}

static char *write_present_keys(char *out, const table_columns *table, uint32_t row) {
    const char *key = table->keys.data;
    for (uint32_t i = 0; i < table->count; i++) {
        size_t size = packed_size(key);
        if (!is_nil(&table->fields[i], row))
            out = (char *)memcpy(out, key, size) + size;
        key += size;
    }
    return out;
}

/* Omits the entries whose value is nil. A list with a nil before its last item becomes a map. */
static char *write_nullable_table(char *start, const table_columns *table, uint32_t row) {
    uint32_t present_count = 0, end = 0;
    for (uint32_t i = 0; i < table->count; i++) {
        if (!is_nil(&table->fields[i], row)) {
            present_count++;
            end = i + 1;
        }
    }
    bool is_list = present_count == 0 || (table->is_list && present_count == end);
    char *out = packed_write_header(start, PACKED_LIST, present_count);
    if (!is_list) {
        char *keys = start + PACKED_MAP_HEADER_SIZE;
        out = write_present_keys(keys, table, row);
        packed_write_map_header(start, PACKED_MAP, present_count, (uint32_t)(out - keys));
    }
    for (uint32_t i = 0; i < end; i++)
        if (!is_nil(&table->fields[i], row))
            out = write_field(out, &table->fields[i], row);
    return is_list ? start + packed_compact_list(start, (size_t)(out - start)) : out;
}

static char *write_number_list(char *out, const table_columns *table, uint32_t row) {
    out = packed_write_header(out, PACKED_NUMBER_LIST, table->count);
    for (uint32_t i = 0; i < table->count; i++)
        out = packed_write_double(out, table->fields[i].numbers[row]);
    return out;
}

static char *write_dense_table(char *out, const table_columns *table, uint32_t row) {
    if (table->is_list)
        out = packed_write_header(out, PACKED_LIST, table->count);
    else
        out = write_padded(packed_write_map_header(out, PACKED_MAP, table->count, table->keys.size),
                           table->keys);
    for (uint32_t i = 0; i < table->count; i++)
        out = write_field(out, &table->fields[i], row);
    return out;
}

static size_t get_max_packed_size(const table_columns *table, uint32_t row_count) {
    size_t size = (size_t)row_count *
                  (PACKED_MAP_HEADER_SIZE + table->keys.size + table->count * PACKED_NUMBER_SIZE);
    for (uint32_t i = 0; i < table->count; i++)
        for (uint32_t row = 0; table->fields[i].type != COLUMN_NUMBERS && row < row_count; row++)
            size += table->fields[i].slices[row].size;
    return size;
}

bool batch_builder_compose_column(batch_builder *self, uint32_t index,
                                  const uint32_t *field_columns, uint32_t count, const char *keys,
                                  uint32_t keys_size) {
    table_columns table = {.count = count, .keys.size = keys_size};
    table.is_list = packed_get_tag(keys) == PACKED_NUMBER;
    bool may_be_nil = false, is_number_list = table.is_list;
    for (uint32_t i = 0; i < count; i++) {
        table.fields[i] = self->output.columns[field_columns[i]];
        may_be_nil |= table.fields[i].type == COLUMN_PACKED;
        is_number_list &= table.fields[i].type == COLUMN_NUMBERS;
    }

    column_builder *target = self->columns[index];
    uint32_t row_count = (uint32_t)self->count;
    char *out =
        byte_buffer_reserve(&target->bytes, keys_size + get_max_packed_size(&table, row_count));
    table.keys.data = memcpy(out, keys, keys_size);
    out += keys_size;
    for (uint32_t row = 0; row < row_count; row++) {
        char *end = may_be_nil       ? write_nullable_table(out, &table, row)
                    : is_number_list ? write_number_list(out, &table, row)
                                     : write_dense_table(out, &table, row);
        if (end - out > PACKED_MAX_SIZE)
            return error_set(ERROR_INPUT, "a table packs to more than the limit of %d bytes",
                             PACKED_MAX_SIZE);
        target->slices[row] = (slice){out, (uint32_t)(end - out)};
        out = end;
    }
    self->output.columns[index] = (column){.type = COLUMN_PACKED, .slices = target->slices};
    return true;
}
