/* Separator detection. The candidate that gives the most rows the same cell count wins. Ties go to
 * the tab, which is rare in text, and then to the candidate that leaves the fewest non-numeric
 * cells containing another candidate. */
#include "formats/csv/csv_sample.h"

#include <string.h>

constexpr int SEPARATOR_SAMPLE_ROWS = 40;

static const char CANDIDATES[] = ",;\t|";

typedef struct candidate_score {
    char separator;
    uint32_t frequency;
    uint32_t unsplit_cell_count;
} candidate_score;

static bool is_padded(const csv_sample *sample) {
    uint32_t frequency, common_count = csv_sample_find_common_cell_count(sample, 0, 2, &frequency);
    bool has_padding = false;
    for (uint32_t row = 0; row < sample->count; row++) {
        for (uint32_t column_index = 1;
             sample->rows[row].count == common_count && column_index < common_count;
             column_index++) {
            slice raw = csv_sample_get_raw_cell(sample, row, column_index);
            if (raw.size > 0 && raw.data[0] != ' ' && raw.data[0] != '"')
                return false;
            has_padding |= raw.size > 0 && raw.data[0] == ' ';
        }
    }
    return has_padding;
}

static bool sample_with_separator(csv_sample *sample, split_reader *input, char separator) {
    sample->dialect.separator = separator;
    sample->dialect.padded = separator != ' ';
    if (!csv_sample_read(sample, input, SEPARATOR_SAMPLE_ROWS))
        return false;
    sample->dialect.padded = sample->dialect.padded && is_padded(sample);
    return sample->dialect.padded || csv_sample_read(sample, input, SEPARATOR_SAMPLE_ROWS);
}

static uint32_t count_unsplit_cells(const csv_sample *sample) {
    uint32_t unsplit_cell_count = 0;
    for (uint32_t row = 0; row < sample->count; row++) {
        for (uint32_t column_index = 0; column_index < sample->rows[row].count; column_index++) {
            csv_cell cell = csv_sample_get_cell(sample, row, column_index);
            bool found = false;
            for (const char *other = CANDIDATES; *other && !cell.quoted; other++)
                found |= memchr(cell.text.data, *other, cell.text.size) != nullptr;
            unsplit_cell_count += found && !csv_sample_is_number(sample, row, column_index);
        }
    }
    return unsplit_cell_count;
}

/* Returns 0 for a candidate that occurs in only a few rows in the middle of the sample. */
static uint32_t count_consistent_rows(const csv_sample *sample) {
    uint32_t frequency, common_count = csv_sample_find_common_cell_count(sample, 0, 2, &frequency);
    bool is_significant = frequency * 2 > sample->count ||
                          (frequency > 0 && sample->rows[0].count > 1) ||
                          (frequency > 1 && sample->rows[sample->count - 1].count == common_count);
    return is_significant ? frequency : 0;
}

static int compare_scores(candidate_score a, candidate_score b) {
    if (a.frequency != b.frequency)
        return a.frequency > b.frequency ? 1 : -1;
    if (a.separator == '\t' || b.separator == '\t')
        return a.separator == '\t' ? 1 : -1;
    return (a.unsplit_cell_count < b.unsplit_cell_count) -
           (a.unsplit_cell_count > b.unsplit_cell_count);
}

bool csv_choose_separator(csv_sample *sample, split_reader *input, char requested_separator) {
    if (requested_separator)
        return sample_with_separator(sample, input, requested_separator);
    candidate_score best = {CANDIDATES[0], 0, 0};
    const char *tied_candidate = nullptr;
    size_t sampled_size = SIZE_MAX; /* size in bytes of the sampled rows, once known */
    for (const char *candidate = CANDIDATES; *candidate; candidate++) {
        if (sampled_size < SIZE_MAX && !memchr(input->data, *candidate, sampled_size))
            continue;
        if (!sample_with_separator(sample, input, *candidate))
            return false;
        sampled_size = sample->status == CSV_SCANNED ? sample->scanner.position : SIZE_MAX;
        candidate_score score = {*candidate, count_consistent_rows(sample),
                                 count_unsplit_cells(sample)};
        int order = score.frequency > 0 ? compare_scores(score, best) : -1;
        if (order > 0)
            best = score;
        if (order >= 0)
            tied_candidate = order == 0 ? candidate : nullptr;
    }
    if (tied_candidate)
        return split_reader_set_error(
            input, input->offset,
            "both '%c' and '%c' could separate the cells; say which, as in "
            "separator = \"%c\"",
            best.separator, *tied_candidate, *tied_candidate);
    return sample->dialect.separator == best.separator ||
           sample_with_separator(sample, input, best.separator);
}
