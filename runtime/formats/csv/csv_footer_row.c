#include "formats/csv/csv_footer_row.h"

#include "base/memory.h"
#include "formats/csv/csv_number.h"
#include "formats/csv/csv_split_start.h"
#include "text/trim.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

constexpr double RELATIVE_TOLERANCE = 1e-6;
constexpr int MIN_ROW_COUNT = 3;

static bool is_total_label(slice text) {
    static const char *const labels[] = {"total", "totals", "grand total", "sum"};
    text = trim_spaces(text);
    text.size -= text.size > 0 && text.data[text.size - 1] == ':';
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        found |=
            text.size == strlen(labels[i]) && strncasecmp(text.data, labels[i], text.size) == 0;
    return found;
}

bool csv_last_row_has_total_label(const csv_index *index) {
    for (uint32_t column_index = 0; column_index + 1 < index->layout->width; column_index++)
        if (is_total_label(csv_index_get_cell(index, index->row_count - 1, column_index).text))
            return true;
    return false;
}

typedef struct column_total {
    double sum; /* without `last` */
    double last;
} column_total;

static void add_rows(const csv_index *index, column_total *totals) {
    const csv_layout *layout = index->layout;
    for (uint32_t row = 0; row < index->row_count; row++) {
        for (uint32_t column_index = 1; column_index < layout->width; column_index++) {
            column_total *total = &totals[column_index];
            total->sum += total->last;
            if (!csv_parse_number(csv_index_get_cell(index, row, column_index).text,
                                  layout->dialect.decimal, &total->last))
                total->last = 0;
        }
    }
}

static bool check_column_totals(csv_index *index, split_reader *input, column_total *totals) {
    const csv_layout *layout = index->layout;
    if (!split_reader_seek(input, 0) || !csv_move_to_body(input, layout->body))
        return false;
    csv_index_start(index, input, layout);
    uint64_t row_count = 0, last_offset = 0;
    bool is_read;
    while ((is_read = csv_index_next_rows(index, input)) && index->row_count > 0) {
        add_rows(index, totals);
        row_count += index->row_count;
        last_offset = input->offset + index->starts[index->row_count - 1];
    }
    bool has_sum = false;
    for (const column_total *total = totals; total < totals + layout->width; total++)
        has_sum |= total->last != 0 &&
                   fabs(total->sum - total->last) <= RELATIVE_TOLERANCE * fabs(total->last);
    return is_read && (!has_sum || row_count < MIN_ROW_COUNT ||
                       split_reader_set_error(
                           input, last_offset,
                           "this row holds the totals of those above, and would double "
                           "every sum; remove it, or pass totals = true to read it as a row"));
}

bool csv_check_no_footer_row(csv_index *index, split_reader *input) {
    split_reader_remove_limit(input);
    if (!csv_index_next_rows(index, input))
        return false;
    if (index->row_count > 0)
        return true;
    column_total *totals = memory_allocate_zeroed(index->layout->width, sizeof *totals);
    bool succeeded = check_column_totals(index, input, totals);
    free(totals);
    return succeeded;
}
