/* Lua's string functions, applied to every row of a COLUMN_STRINGS column of at most BATCH_ROWS.
 *
 * Each writes its results to a `text_results`, where they are valid until its next use. Slices may
 * point into the input. */
#pragma once

#include "base/arena.h"
#include "base/ffi.h"
#include "text/pattern.h"
#include "vector/batch.h"

enum {
    TEXT_MAX_RESULTS = PATTERN_MAX_CAPTURES + 2
};

typedef struct text_results {
    column columns[TEXT_MAX_RESULTS]; /* one for each value that the function returns */
    bool found[BATCH_ROWS];           /* after text_search: whether the row matched */
    bool all_found;

    byte_buffer cells;
    byte_buffer scratch;
    byte_arena bytes;
} text_results;

NODISCARD text_results *text_results_create();
void text_results_destroy(text_results *self);

/* As string.sub. */
void text_sub(text_results *self, const column *texts, uint32_t count, int32_t first, int32_t last);

void text_lower(text_results *self, const column *texts, uint32_t count);
void text_upper(text_results *self, const column *texts, uint32_t count);

/* As tonumber for plain decimals. Any other text yields NaN, and the caller must fall back to
 * tonumber. */
void text_to_number(text_results *self, const column *texts, uint32_t count);

/* Splits at `separator`, which must not be empty. Column 0 is the number of pieces. The next
 * `piece_count` columns are the first pieces, empty if missing. Sets `all_found` if none is
 * missing. */
void text_split(text_results *self, const column *texts, uint32_t count, const char *separator,
                uint32_t separator_size, uint32_t piece_count);

/* As string.match, or string.find if `include_bounds`. Returns false if the backtracking budget is
 * exhausted, since the caller may not need every row. */
NODISCARD bool text_search(text_results *self, const column *texts, uint32_t count,
                           const pattern *compiled_pattern, bool include_bounds);

/* As string.gsub, for a simple replacement. Returns false where substitution_run returns -1. */
NODISCARD bool text_substitute(text_results *self, const column *texts, uint32_t count,
                               const pattern *compiled_pattern, const char *replacement,
                               uint32_t replacement_size);
