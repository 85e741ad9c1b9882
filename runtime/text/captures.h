/* Writes the values of pattern matches as rows of columns. */
#pragma once

#include "text/pattern.h"
#include "vector/batch.h"

/* Maps each output column to its index in a match's `marks`. */
typedef struct capture_layout {
    uint32_t width;
    struct capture_column {
        uint32_t mark;
        bool is_number;
        int32_t offset; /* added to a number's mark */
        void *cells;
    } columns[PATTERN_MAX_CAPTURES + 2];
} capture_layout;

/* Describes the results of string.match, or of string.find if `include_bounds`. Reserves
 * `row_count` rows per column in `cells`, and points `columns` at them. */
void capture_layout_init(capture_layout *self, const pattern *compiled_pattern, bool include_bounds,
                         uint32_t row_count, byte_buffer *cells, column *columns);

static inline void capture_layout_write(const capture_layout *self, uint32_t row, const char *text,
                                        const int32_t *marks) {
    for (uint32_t i = 0; i < self->width; i++) {
        const struct capture_column *target = &self->columns[i];
        const int32_t *mark = marks + target->mark;
        if (target->is_number)
            ((double *)target->cells)[row] = mark[0] + target->offset;
        else
            ((slice *)target->cells)[row] = (slice){text + mark[0], (uint32_t)(mark[1] - mark[0])};
    }
}
