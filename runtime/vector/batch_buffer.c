#include "vector/batch_buffer.h"

#include "vector/column_copy.h"

/* Appends `count` uninitialised items to column `index`, and returns the first. */
static void *extend_column(batch_buffer *buffer, uint32_t index, uint32_t count) {
    byte_buffer *array = &buffer->arrays[index];
    column *values = &buffer->rows.columns[index];
    size_t size = count * column_item_size(values->type);
    void *items = byte_buffer_reserve(array, size);
    array->size += size;
    values->numbers = (const double *)array->data;
    return items;
}

static void append_as_packed(batch_buffer *buffer, uint32_t index, const column *source,
                             const uint32_t *rows, uint32_t count) {
    slice *slices = extend_column(buffer, index, count);
    for (uint32_t i = 0; i < count; i++)
        slices[i] = column_pack_cell(source, rows ? rows[i] : i, &buffer->bytes);
}

static void convert_to_packed(batch_buffer *buffer, uint32_t index) {
    column old_column = buffer->rows.columns[index];
    if (old_column.type == COLUMN_PACKED)
        return;
    byte_buffer old_array = buffer->arrays[index];
    buffer->arrays[index] = (byte_buffer){};
    buffer->rows.columns[index].type = COLUMN_PACKED;
    append_as_packed(buffer, index, &old_column, nullptr, buffer->rows.count);
    byte_buffer_free(&old_array);
}

static void append_absent(batch_buffer *buffer, uint32_t index, uint32_t count) {
    slice *slices = extend_column(buffer, index, count);
    for (uint32_t i = 0; i < count; i++)
        slices[i] = column_get_absent_cell();
    buffer->rows.ragged = true;
}

static void append_column(batch_buffer *buffer, uint32_t index, const column *source,
                          const uint32_t *rows, uint32_t count) {
    if (buffer->rows.columns[index].type != source->type)
        convert_to_packed(buffer, index);
    if (buffer->rows.columns[index].type != source->type) {
        append_as_packed(buffer, index, source, rows, count);
        return;
    }
    void *items = extend_column(buffer, index, count);
    column_copy_items(items, source, rows, count);
    if (source->type != COLUMN_NUMBERS)
        column_copy_bytes(items, count, &buffer->bytes);
}

static void add_missing_columns(batch_buffer *buffer, const batch *records) {
    batch *buffered = &buffer->rows;
    for (; buffered->width < records->width; buffered->width++) {
        uint32_t index = buffered->width;
        buffered->columns[index].type =
            buffered->count ? COLUMN_PACKED : records->columns[index].type;
        if (buffered->count)
            append_absent(buffer, index, buffered->count);
    }
}

void batch_buffer_append_rows(batch_buffer *buffer, const batch *records, const uint32_t *rows,
                              uint32_t count) {
    if (count == 0)
        return;
    add_missing_columns(buffer, records);
    for (uint32_t index = 0; index < records->width; index++)
        append_column(buffer, index, &records->columns[index], rows, count);
    for (uint32_t index = records->width; index < buffer->rows.width; index++) {
        convert_to_packed(buffer, index);
        append_absent(buffer, index, count);
    }
    buffer->rows.ragged |= records->ragged;
    buffer->rows.count += count;
}

void batch_buffer_append(batch_buffer *buffer, const batch *records) {
    batch_buffer_append_rows(buffer, records, nullptr, records->count);
}

size_t batch_buffer_bytes(const batch_buffer *buffer) {
    size_t total = buffer->bytes.allocated_bytes;
    for (uint32_t index = 0; index < buffer->rows.width; index++)
        total += buffer->arrays[index].size;
    return total;
}

void batch_buffer_clear(batch_buffer *buffer) {
    for (uint32_t index = 0; index < buffer->rows.width; index++)
        buffer->arrays[index].size = 0;
    arena_clear(&buffer->bytes);
    buffer->rows.count = 0;
    buffer->rows.width = 0;
    buffer->rows.ragged = false;
}

void batch_buffer_free(batch_buffer *buffer) {
    batch_buffer_clear(buffer);
    for (uint32_t index = 0; index < BATCH_COLUMNS; index++)
        byte_buffer_free(&buffer->arrays[index]);
    arena_free(&buffer->bytes);
}

void batch_view_rows(batch *view, const batch *source, uint32_t first, uint32_t count) {
    view->count = count;
    view->width = source->width;
    view->ragged = source->ragged;
    for (uint32_t index = 0; index < source->width; index++) {
        column values = source->columns[index];
        if (values.type == COLUMN_NUMBERS)
            values.numbers += first;
        else
            values.slices += first;
        view->columns[index] = values;
    }
}

void batch_view_columns(batch *view, const batch *source, uint32_t first) {
    view->count = source->count;
    view->width = source->width > first ? source->width - first : 0;
    view->ragged = source->ragged;
    for (uint32_t index = 0; index < view->width; index++)
        view->columns[index] = source->columns[first + index];
}
