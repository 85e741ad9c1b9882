/* The kernel that reads CSV splits as batches of lazily converted rows. */
#include "formats/csv/csv.h"

#include "base/memory.h"
#include "formats/csv/csv_footer_row.h"
#include "formats/csv/csv_split_start.h"
#include "formats/csv/csv_table_source.h"

#include <stdlib.h>
#include <string.h>

typedef struct csv_reader {
    kernel base;
    split_reader *input;
    csv_layout *layouts; /* deep copies, allocated in `arena` */
    byte_arena arena;
    bool in_split;
    bool may_end_in_footer_row; /* the last row so far has a total label */
    csv_index index;
    csv_table_source table;
    batch records;
} csv_reader;

static bool start_split(csv_reader *reader) {
    const csv_layout *layout = &reader->layouts[reader->input->split_index];
    csv_index_start(&reader->index, reader->input, layout);
    const file_split *split = reader->input->split;
    reader->in_split =
        layout->width > 0 && (split->end > layout->body || split->end == split->file.size);
    return !reader->in_split || csv_move_to_first_row(reader->input, layout);
}

/* Leaves the index empty only at the end of the split. */
static bool index_next_rows(csv_reader *reader) {
    csv_index *index = &reader->index;
    if (!csv_index_next_rows(index, reader->input))
        return false;
    if (index->row_count > 0) {
        reader->may_end_in_footer_row =
            index->layout->rejects_footer_row && csv_last_row_has_total_label(index);
        return true;
    }
    bool succeeded =
        !reader->may_end_in_footer_row || csv_check_no_footer_row(index, reader->input);
    reader->may_end_in_footer_row = false;
    index->row_count = 0;
    return succeeded;
}

static bool next_batch(kernel *self, const batch **records) {
    csv_reader *reader = (csv_reader *)self;
    *records = nullptr;
    for (bool found = true; found;) {
        if (reader->in_split && !index_next_rows(reader))
            return false;
        if (reader->in_split && reader->index.row_count > 0) {
            csv_table_source_reset(&reader->table, &reader->index);
            reader->records.count = reader->index.row_count;
            *records = &reader->records;
            return true;
        }
        reader->in_split = false;
        if (!split_reader_open_next(reader->input, &found) || (found && !start_split(reader)))
            return false;
    }
    return true;
}

static void locate_row(kernel *self, uint32_t row, byte_buffer *location) {
    const csv_reader *reader = (csv_reader *)self;
    if (row < reader->index.row_count)
        split_reader_format_location(reader->input,
                                     reader->input->offset + reader->index.starts[row], location);
}

static void destroy(kernel *self) {
    csv_reader *reader = (csv_reader *)self;
    split_reader_destroy(reader->input);
    arena_free(&reader->arena);
    csv_table_source_free(&reader->table);
    free(reader->index.scanner.ends);
    free(reader);
}

static void *copy_to_arena(byte_arena *arena, const void *data, size_t size) {
    void *copy = arena_allocate_aligned(arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

static void copy_text(byte_arena *arena, slice *text) {
    if (text->data)
        text->data = copy_to_arena(arena, text->data, text->size);
}

/* Replaces the pointers in `layout` with copies in `arena`. */
static void copy_layout_data(byte_arena *arena, csv_layout *layout) {
    uint32_t count = layout->width + layout->absent_count;
    csv_column *columns = copy_to_arena(arena, layout->columns, count * sizeof *columns);
    for (uint32_t i = 0; i < count; i++)
        copy_text(arena, &columns[i].name);
    layout->columns = columns;
    copy_text(arena, &layout->header_line);
    copy_text(arena, &layout->dialect.null_markers);
}

kernel *csv_reader_create(split_reader *input, const csv_layout *layouts, uint32_t count) {
    static const kernel_methods methods = {
        .next = next_batch, .locate = locate_row, .destroy = destroy};
    csv_reader *reader = NEW(csv_reader);
    reader->base.methods = &methods;
    reader->input = input;
    reader->records.width = 1;
    reader->records.columns[0] = (column){COLUMN_TABLES, .tables = &reader->table.source};
    reader->layouts = copy_to_arena(&reader->arena, layouts, count * sizeof *layouts);
    for (uint32_t i = 0; i < count; i++)
        copy_layout_data(&reader->arena, &reader->layouts[i]);
    return &reader->base;
}
