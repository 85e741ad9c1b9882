#include "text/string_functions.h"

#include "base/memory.h"
#include "text/captures.h"
#include "text/number.h"
#include "text/pattern_program.h"
#include "text/separator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr int MAX_NUMBER_SIZE = 100;

text_results *text_results_create() {
    return NEW(text_results);
}

void text_results_destroy(text_results *self) {
    byte_buffer_free(&self->cells);
    byte_buffer_free(&self->scratch);
    arena_free(&self->bytes);
    free(self);
}

/* Reserves `count` cells for result column 0, and returns them. */
static void *reserve_result_column(text_results *self, column_type type, uint32_t count) {
    void *cells = byte_buffer_reserve(&self->cells, count * sizeof(slice));
    self->columns[0] = (column){.type = type, .slices = cells};
    return cells;
}

void text_sub(text_results *self, const column *texts, uint32_t count, int32_t first,
              int32_t last) {
    slice *substrings = reserve_result_column(self, COLUMN_STRINGS, count);
    for (uint32_t row = 0; row < count; row++) {
        slice text = texts->slices[row];
        int64_t size = text.size;
        int64_t start = first < 0 ? size + first : first - 1;
        int64_t end = last < 0 ? size + last + 1 : MIN_OF(last, size);
        start = MIN_OF(MAX_OF(start, 0), size);
        substrings[row] = (slice){text.data + start, (uint32_t)MAX_OF(end - start, 0)};
    }
}

typedef uint8_t byte_vector __attribute__((vector_size(16), aligned(1)));

/* Copies `texts`, flipping the case of the 26 letters that start at `first_letter`. */
static void change_case(text_results *self, const column *texts, uint32_t count,
                        uint8_t first_letter) {
    slice *changed = reserve_result_column(self, COLUMN_STRINGS, count);
    arena_clear(&self->bytes);
    for (uint32_t row = 0; row < count; row++) {
        slice text = texts->slices[row];
        char *copy = arena_allocate(&self->bytes, text.size);
        for (uint32_t offset = 0; offset < text.size; offset += sizeof(byte_vector)) {
            byte_vector bytes = *(const byte_vector *)(text.data + offset);
            byte_vector is_letter = (byte_vector)((byte_vector)(bytes - first_letter) < 26);
            *(byte_vector *)(copy + offset) = bytes ^ (is_letter & 0x20);
        }
        changed[row] = (slice){copy, text.size};
    }
}

void text_lower(text_results *self, const column *texts, uint32_t count) {
    change_case(self, texts, count, 'A');
}

void text_upper(text_results *self, const column *texts, uint32_t count) {
    change_case(self, texts, count, 'a');
}

/* LuaJIT rejects exponents far out of range, which number_parse rounds to zero or infinity. */
static double parse_plain_decimal(slice text) {
    double value;
    if (text.size > MAX_NUMBER_SIZE || !number_parse(text.data, text.size, &value))
        return NAN;
    if (isnormal(value))
        return value;
    return memchr(text.data, 'e', text.size) || memchr(text.data, 'E', text.size) ? NAN : value;
}

void text_to_number(text_results *self, const column *texts, uint32_t count) {
    double *numbers = reserve_result_column(self, COLUMN_NUMBERS, count);
    for (uint32_t row = 0; row < count; row++)
        numbers[row] = parse_plain_decimal(texts->slices[row]);
}

void text_split(text_results *self, const column *texts, uint32_t count, const char *separator,
                uint32_t separator_size, uint32_t piece_count) {
    slice *pieces =
        (slice *)byte_buffer_reserve(&self->cells, sizeof(slice) * (piece_count + 1) * count);
    double *counts = (double *)(pieces + (size_t)piece_count * count);
    self->columns[0] = (column){.type = COLUMN_NUMBERS, .numbers = counts};
    for (size_t i = 0; i < piece_count; i++)
        self->columns[i + 1] = (column){.type = COLUMN_STRINGS, .slices = pieces + i * count};

    self->all_found = true;
    for (uint32_t row = 0; row < count; row++) {
        slice text = texts->slices[row];
        size_t found = 0;
        for (uint32_t offset = 0; offset <= text.size; found++) {
            slice piece = separator_next_piece((slice){separator, separator_size}, text, &offset);
            if (found < piece_count)
                pieces[found * count + row] = piece;
        }
        counts[row] = (double)found;
        self->all_found &= found >= piece_count;
        for (; found < piece_count; found++)
            pieces[found * count + row] = (slice){text.data, 0};
    }
}

bool text_search(text_results *self, const column *texts, uint32_t count,
                 const pattern *compiled_pattern, bool include_bounds) {
    static const int32_t NO_MARKS[PATTERN_MAX_MARKS];
    int32_t marks[PATTERN_MAX_MARKS];
    capture_layout layout;
    capture_layout_init(&layout, compiled_pattern, include_bounds, count, &self->cells,
                        self->columns);

    pattern_subject subject = {.padding = BYTES_PADDING};
    self->all_found = true;
    for (uint32_t row = 0; row < count && subject.budget >= 0; row++) {
        slice text = texts->slices[row];
        pattern_subject_load(&subject, compiled_pattern, text);
        bool found = pattern_search_subject(compiled_pattern, &subject, 0, marks);
        capture_layout_write(&layout, row, text.data, found ? marks : NO_MARKS);
        self->found[row] = found;
        self->all_found &= found;
    }
    return subject.budget >= 0;
}

bool text_substitute(text_results *self, const column *texts, uint32_t count,
                     const pattern *compiled_pattern, const char *replacement,
                     uint32_t replacement_size) {
    slice *results = reserve_result_column(self, COLUMN_STRINGS, 2 * count);
    double *counts = (double *)(results + count);
    self->columns[1] = (column){.type = COLUMN_NUMBERS, .numbers = counts};
    arena_clear(&self->bytes);

    pattern_subject subject = {.padding = BYTES_PADDING};
    for (uint32_t row = 0; row < count; row++) {
        results[row] = texts->slices[row];
        pattern_subject_load(&subject, compiled_pattern, results[row]);
        counts[row] = pattern_substitute(compiled_pattern, &subject,
                                         (slice){replacement, replacement_size}, &self->scratch);
        if (counts[row] < 0)
            return false;
        if (counts[row] > 0) {
            char *copy = arena_allocate(&self->bytes, self->scratch.size);
            if (self->scratch.size > 0)
                memcpy(copy, self->scratch.data, self->scratch.size);
            results[row] = (slice){copy, (uint32_t)self->scratch.size};
        }
    }
    return true;
}
