#include "text/captures.h"

static void add_column(capture_layout *self, uint32_t mark, bool is_number, int32_t offset) {
    self->columns[self->width++] = (struct capture_column){mark, is_number, offset, nullptr};
}

void capture_layout_init(capture_layout *self, const pattern *compiled_pattern, bool include_bounds,
                         uint32_t row_count, byte_buffer *cells, column *columns) {
    uint32_t capture_count = pattern_capture_count(compiled_pattern);
    self->width = 0;
    if (include_bounds) {
        add_column(self, 0, true, 1);
        add_column(self, 1, true, 0);
    } else if (capture_count == 0) {
        add_column(self, 0, false, 0);
    }
    for (uint32_t capture = 1; capture <= capture_count; capture++)
        add_column(self, 2 * capture, pattern_is_position(compiled_pattern, capture), 1);

    slice *storage =
        (slice *)byte_buffer_reserve(cells, (size_t)self->width * row_count * sizeof(slice));
    for (uint32_t i = 0; i < self->width; i++, storage += row_count) {
        self->columns[i].cells = storage;
        columns[i].type = self->columns[i].is_number ? COLUMN_NUMBERS : COLUMN_STRINGS;
        columns[i].slices = storage;
    }
}
