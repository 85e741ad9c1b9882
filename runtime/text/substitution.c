#include "text/substitution.h"

#include "text/pattern_program.h"

#include <string.h>

/* Together with the budget, bounds the output buffer, which the Lua heap limit does not cover. */
constexpr int MAX_TEXT_SIZE = 64 * 1024;

/* Returns the capture that `digit` refers to, or 0 for the whole match. */
static uint32_t get_capture_index(const pattern *compiled_pattern, char digit) {
    uint32_t capture = (uint32_t)(digit - '0');
    return capture == 1 && compiled_pattern->capture_count == 0 ? 0 : capture;
}

bool substitution_is_simple(const pattern *compiled_pattern, const char *replacement,
                            uint32_t size) {
    for (uint32_t position = 0; position < size; position++) {
        if (replacement[position] != '%')
            continue;
        if (++position == size)
            return false;
        uint32_t capture = get_capture_index(compiled_pattern, replacement[position]);
        bool is_text = capture <= MIN_OF(compiled_pattern->capture_count, 9U) &&
                       !(capture > 0 && pattern_is_position(compiled_pattern, capture));
        if (!is_text && replacement[position] != '%')
            return false;
    }
    return true;
}

static void append_within_budget(byte_buffer *out, pattern_subject *subject, const char *bytes,
                                 size_t size) {
    subject->budget -= (int64_t)size;
    if (size > 0 && subject->budget >= 0)
        byte_buffer_append(out, bytes, size);
}

static void append_replacement(byte_buffer *out, const pattern *compiled_pattern,
                               pattern_subject *subject, slice replacement, const int32_t *marks) {
    const char *end = replacement.data + replacement.size;
    for (const char *position = replacement.data; position < end;) {
        const char *escape = memchr(position, '%', (size_t)(end - position));
        append_within_budget(out, subject, position, (size_t)((escape ? escape : end) - position));
        if (!escape)
            return;
        if (escape[1] == '%') {
            append_within_budget(out, subject, escape, 1);
        } else {
            const int32_t *mark =
                marks + 2 * (size_t)get_capture_index(compiled_pattern, escape[1]);
            append_within_budget(out, subject, subject->start + mark[0],
                                 (size_t)(mark[1] - mark[0]));
        }
        position = escape + 2;
    }
}

int32_t pattern_substitute(const pattern *self, pattern_subject *subject, slice replacement,
                           byte_buffer *out) {
    if (subject->end - subject->start > MAX_TEXT_SIZE)
        return -1;
    int32_t marks[PATTERN_MAX_MARKS];
    int32_t size = (int32_t)(subject->end - subject->start), copied = 0, count = 0;
    out->size = 0;
    for (int32_t from = 0; from <= size && pattern_search_subject(self, subject, from, marks);) {
        append_within_budget(out, subject, subject->start + copied, (size_t)(marks[0] - copied));
        append_replacement(out, self, subject, replacement, marks);
        count++;
        copied = marks[1];
        from = self->anchored ? size + 1 : MAX_OF(marks[1], marks[0] + 1);
    }
    if (count > 0)
        append_within_budget(out, subject, subject->start + copied, (size_t)(size - copied));
    return subject->budget < 0 ? -1 : count;
}

int32_t substitution_run(const pattern *compiled_pattern, const char *text, uint32_t size,
                         const char *replacement, uint32_t replacement_size, byte_buffer *out) {
    if (!substitution_is_simple(compiled_pattern, replacement, replacement_size))
        return -1;
    pattern_subject subject = {};
    pattern_subject_load(&subject, compiled_pattern, (slice){text, size});
    return pattern_substitute(compiled_pattern, &subject, (slice){replacement, replacement_size},
                              out);
}
