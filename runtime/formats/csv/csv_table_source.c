#include "formats/csv/csv_table_source.h"

#include "base/memory.h"
#include "formats/csv/csv_cell_error.h"
#include "formats/csv/csv_null_marker.h"
#include "formats/csv/csv_number.h"
#include "formats/fields.h"
#include "text/number.h"
#include "text/utf8.h"
#include "vector/packed_cell.h"

#include <stdlib.h>

struct csv_column_values {
    column cells;
    bool converted;
    bool has_conversion_error; /* such cells get their messages when whole rows are built */
};

static const char NIL_CELL[] = {PACKED_NIL, [BYTES_PADDING] = 0},
                  CONVERSION_ERROR_CELL[] = {PACKED_CONVERSION_ERROR};

static void *allocate_row_array(csv_table_source *table, size_t item_size) {
    return arena_allocate_aligned(&table->arena, table->index->row_count * item_size);
}

static uint32_t count_fields(const csv_layout *layout) {
    return layout->width + layout->absent_count;
}

static bool is_numeric_column(const csv_index *index, uint32_t column_index) {
    csv_type type = index->layout->columns[column_index].type;
    return type == CSV_NUMBER || type == CSV_ANY_NUMBER;
}

/* Fills `cells` with a column's raw cells. Returns true if any is empty. */
static bool extract_raw_cells(const csv_index *index, uint32_t column_index, slice *cells) {
    const char *text = index->scanner.input->data;
    size_t stride = index->layout->stride, rows = index->row_count;
    const uint32_t *end = index->scanner.ends + column_index;
    const uint32_t *before = column_index ? end - 1 : index->starts;
    size_t before_stride = column_index ? stride : 1;
    uint32_t gap = column_index ? 1 : 0, min_size = UINT32_MAX;
    for (size_t row = 0; row < rows; row++, end += stride, before += before_stride) {
        uint32_t start = *before + gap, size = *end - start;
        cells[row] = (slice){text + start, size};
        min_size = MIN_OF(min_size, size);
    }
    return min_size == 0;
}

/* Fills `cells` with a column's unquoted text, with NIL_CELL as the data of nil cells. Returns true
 * if any cell is nil. */
static bool extract_cells(csv_table_source *table, uint32_t column_index, slice *cells) {
    const csv_index *index = table->index;
    if (column_index >= index->layout->width) {
        for (uint32_t row = 0; row < index->row_count; row++)
            cells[row] = (slice){NIL_CELL, 0};
        return true;
    }
    if (!extract_raw_cells(index, column_index, cells) && index->is_plain)
        return false;
    const csv_dialect dialect = index->layout->dialect;
    const bool may_escape = !index->has_no_escapes && !is_numeric_column(index, column_index);
    bool has_nil = false;
    for (slice *cell = cells, *end = cells + index->row_count; cell < end; cell++) {
        csv_cell content = csv_unquote_cell(&dialect, *cell);
        bool is_nil = csv_is_nil(&dialect, content);
        cell->data = is_nil ? NIL_CELL : content.text.data;
        cell->size = content.text.size;
        if (may_escape && content.quoted && !is_nil)
            *cell = csv_unescape(&index->layout->dialect, *cell, &table->arena);
        has_nil |= is_nil;
    }
    return has_nil;
}

static bool is_placeholder(slice cell) {
    return cell.data == NIL_CELL || cell.data == CONVERSION_ERROR_CELL;
}

/* Replaces the user's null markers in `cells` with NIL_CELL. Returns true if there are any. */
static bool replace_null_markers(const csv_index *index, slice *cells) {
    const csv_dialect *dialect = &index->layout->dialect;
    bool found = false;
    for (uint32_t row = 0; dialect->null_markers.size > 0 && row < index->row_count; row++) {
        if (csv_is_declared_null_marker(dialect, cells[row]) ||
            csv_is_declared_null_marker(dialect, trim_spaces(cells[row]))) {
            cells[row] = (slice){NIL_CELL, 0};
            found = true;
        }
    }
    return found;
}

static bool may_have_invalid_utf8(csv_table_source *table) {
    const csv_index *index = table->index;
    if (index->is_ascii || index->layout->dialect.is_binary)
        return false;
    if (!table->has_checked_utf8) {
        uint32_t start = index->starts[0];
        table->is_valid_utf8 = utf8_is_valid(
            (slice){index->scanner.input->data + start, index->scanner.position - start});
        table->has_checked_utf8 = true;
    }
    return !table->is_valid_utf8;
}

/* Replaces each invalid cell of a text column with CONVERSION_ERROR_CELL. Returns true if there are
 * any. */
static bool replace_invalid_text(csv_table_source *table, csv_type type, slice *cells) {
    const csv_index *index = table->index;
    bool checks_utf8 = may_have_invalid_utf8(table), found = false;
    for (uint32_t row = 0; (checks_utf8 || type == CSV_UNDECIDED) && row < index->row_count;
         row++) {
        double number;
        if ((checks_utf8 && !utf8_is_valid(cells[row])) ||
            (type == CSV_UNDECIDED && cells[row].size > 0 &&
             csv_parse_number(cells[row], index->layout->dialect.decimal, &number))) {
            cells[row].data = CONVERSION_ERROR_CELL;
            found = true;
        }
    }
    return found;
}

static void pack_strings(csv_table_source *table, slice *cells) {
    const column strings = {COLUMN_STRINGS, .slices = cells};
    for (uint32_t row = 0; row < table->index->row_count; row++) {
        if (is_placeholder(cells[row])) {
            cells[row].size = 1;
            continue;
        }
        size_t size = packed_cell_size(&strings, row);
        char *packed = arena_allocate(&table->arena, size);
        packed_write_cell(packed, &strings, row);
        cells[row] = (slice){packed, (uint32_t)size};
    }
}

static void pack_numbers(csv_table_source *table, const double *numbers, slice *cells) {
    char *packed = allocate_row_array(table, PACKED_NUMBER_SIZE);
    for (uint32_t row = 0; row < table->index->row_count; row++) {
        if (is_placeholder(cells[row]))
            continue;
        cells[row] = (slice){packed, PACKED_NUMBER_SIZE};
        packed = packed_write_number(packed, numbers[row]);
    }
}

static bool parse_declared_number(slice text, char decimal, double *value) {
    return csv_parse_any_number(text, decimal, value) &&
           !csv_number_is_rounded_integer(text, decimal, *value);
}

/* Fills `numbers`, and replaces each non-numeric cell with a placeholder. Returns true if all cells
 * are numbers. */
static bool parse_numbers(const csv_index *index, uint32_t column_index, slice *cells,
                          double *numbers, bool *has_conversion_error) {
    const csv_dialect *dialect = &index->layout->dialect;
    char decimal = dialect->decimal;
    csv_type type = index->layout->columns[column_index].type;
    bool (*parse)(slice, char, double *) =
        type == CSV_ANY_NUMBER ? parse_declared_number : csv_parse_number;
    bool all_numbers = true;
    for (uint32_t row = 0; row < index->row_count; row++) {
        row += number_parse_short(cells + row, index->row_count - row, decimal, numbers + row);
        if (row == index->row_count ||
            (cells[row].size > 0 && parse(cells[row], decimal, &numbers[row])))
            continue;
        bool is_conversion_error =
            cells[row].size > 0 &&
            !csv_is_missing_number(dialect, csv_index_get_cell(index, row, column_index));
        cells[row] = (slice){is_conversion_error ? CONVERSION_ERROR_CELL : NIL_CELL, 1};
        *has_conversion_error |= is_conversion_error;
        all_numbers = false;
    }
    return all_numbers;
}

static const csv_column_values *convert_column(csv_table_source *table, uint32_t column_index) {
    csv_column_values *values = &table->values[column_index];
    if (values->converted)
        return values;
    slice *cells = allocate_row_array(table, sizeof *cells);
    *values = (csv_column_values){{COLUMN_PACKED, .slices = cells}, .converted = true};
    bool has_nil = extract_cells(table, column_index, cells);
    has_nil |= replace_null_markers(table->index, cells);
    if (is_numeric_column(table->index, column_index)) {
        double *numbers = allocate_row_array(table, sizeof *numbers);
        if (parse_numbers(table->index, column_index, cells, numbers,
                          &values->has_conversion_error))
            values->cells = (column){COLUMN_NUMBERS, .numbers = numbers};
        else
            pack_numbers(table, numbers, cells);
        return values;
    }
    values->has_conversion_error =
        replace_invalid_text(table, table->index->layout->columns[column_index].type, cells);
    if (has_nil || values->has_conversion_error)
        pack_strings(table, cells);
    else
        values->cells.type = COLUMN_STRINGS;
    return values;
}

static const column *get_field(table_source *source, const char *name, uint32_t name_size) {
    csv_table_source *table = (csv_table_source *)source;
    const csv_layout *layout = table->index->layout;
    field_search search = {.name = {name, name_size}};
    for (uint32_t column_index = 0; layout->named && column_index < count_fields(layout);
         column_index++)
        field_search_visit(&search, layout->columns[column_index].name, column_index);
    if (!field_search_succeeded(&search))
        return nullptr;
    const csv_column_values *values = convert_column(table, search.index);
    return values->has_conversion_error ? nullptr : &values->cells;
}

/* Attaches a message to each conversion error, in row order so that lines are counted in one pass.
 */
static void attach_error_messages(csv_table_source *table) {
    const csv_index *index = table->index;
    byte_buffer message = {};
    for (uint32_t row = 0; row < index->row_count; row++) {
        for (uint32_t column_index = 0; column_index < count_fields(index->layout);
             column_index++) {
            slice *cells = (slice *)table->values[column_index].cells.slices;
            if (!table->values[column_index].has_conversion_error ||
                cells[row].data != CONVERSION_ERROR_CELL)
                continue;
            message.size = 0;
            csv_format_cell_error(index, row, column_index, &message);
            uint32_t size = (uint32_t)message.size;
            char *packed = arena_allocate(&table->arena, PACKED_HEADER_SIZE + size);
            packed_write_string(packed, PACKED_CONVERSION_ERROR, (slice){message.data, size});
            cells[row] = (slice){packed, PACKED_HEADER_SIZE + size};
        }
    }
    byte_buffer_free(&message);
}

/* What comes before the cells of each row. */
static slice pack_prefix(csv_table_source *table) {
    const csv_layout *layout = table->index->layout;
    uint32_t keys_size = 0;
    for (uint32_t column_index = 0; column_index < count_fields(layout); column_index++)
        keys_size += PACKED_HEADER_SIZE + layout->columns[column_index].name.size;
    char *prefix = arena_allocate(&table->arena, PACKED_MAP_HEADER_SIZE + keys_size);
    if (!layout->named) {
        packed_write_header(prefix, PACKED_LIST, count_fields(layout));
        return (slice){prefix, PACKED_HEADER_SIZE};
    }
    char *out = packed_write_map_header(prefix, PACKED_ROW, count_fields(layout), keys_size);
    for (uint32_t column_index = 0; column_index < count_fields(layout); column_index++)
        out = packed_write_string(out, PACKED_STRING, layout->columns[column_index].name);
    return (slice){prefix, (uint32_t)(out - prefix)};
}

static slice pack_row(csv_table_source *table, slice prefix, uint32_t row) {
    const csv_layout *layout = table->index->layout;
    size_t size = prefix.size;
    for (uint32_t column_index = 0; column_index < count_fields(layout); column_index++)
        size += packed_cell_size(&table->values[column_index].cells, row);
    char *packed = arena_allocate(&table->arena, size);
    char *out = mempcpy(packed, prefix.data, prefix.size);
    for (uint32_t column_index = 0; column_index < count_fields(layout); column_index++)
        out = packed_write_cell(out, &table->values[column_index].cells, row);
    return (slice){packed, (uint32_t)(layout->named ? size : packed_compact_list(packed, size))};
}

static const column *get_whole_rows(table_source *source) {
    csv_table_source *table = (csv_table_source *)source;
    if (table->whole.slices)
        return &table->whole;
    bool has_conversion_error = false;
    for (uint32_t column_index = 0; column_index < count_fields(table->index->layout);
         column_index++)
        has_conversion_error |= convert_column(table, column_index)->has_conversion_error;
    if (has_conversion_error)
        attach_error_messages(table);
    slice prefix = pack_prefix(table);
    slice *rows = allocate_row_array(table, sizeof *rows);
    for (uint32_t row = 0; row < table->index->row_count; row++)
        rows[row] = pack_row(table, prefix, row);
    table->whole.slices = rows;
    return &table->whole;
}

void csv_table_source_reset(csv_table_source *table, const csv_index *index) {
    table->source = (table_source){get_field, get_whole_rows};
    table->index = index;
    table->has_checked_utf8 = false;
    table->whole = (column){COLUMN_PACKED, .slices = nullptr};
    RESERVE(table->values, table->capacity, count_fields(index->layout));
    memset(table->values, 0, count_fields(index->layout) * sizeof *table->values);
    arena_clear(&table->arena);
}

void csv_table_source_free(csv_table_source *table) {
    free(table->values);
    arena_free(&table->arena);
}
