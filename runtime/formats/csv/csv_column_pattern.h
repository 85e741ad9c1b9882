/* Compares a sampled cell with the cells below it, as evidence of whether its row is data. */
#pragma once

#include "formats/csv/csv_sample.h"

typedef enum csv_pattern_match {
    CSV_NO_EVIDENCE,
    CSV_FITS_PATTERN,   /* like the dates, codes, years or email addresses below it */
    CSV_BREAKS_PATTERN, /* unlike them */
} csv_pattern_match;

csv_pattern_match csv_match_column_pattern(const csv_sample *sample, uint32_t row,
                                           uint32_t column_index);

/* Returns true if the column's values below `row` are all numbers, and at least `min_count`.
 * Ignores comments and repetitions of `row`. */
bool csv_has_numbers_below(const csv_sample *sample, uint32_t row, uint32_t column_index,
                           uint32_t min_count);

/* Returns the number of sampled cells below `row` that equal its cell. */
uint32_t csv_count_recurrences(const csv_sample *sample, uint32_t row, uint32_t column_index);

bool csv_is_year(slice text);

/* Returns true for text such as kg, [m/s] or float. */
bool csv_is_unit(slice text);
