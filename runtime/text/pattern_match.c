/* The backtracking matcher for compiled patterns. */
#include "text/pattern_program.h"

#include <string.h>

typedef struct matcher {
    const char *start;
    const char *end;
    const char *readable_end; /* the limit for SIMD loads */
    int64_t budget;
    int32_t *marks;
} matcher;

static const char *match_steps(matcher *self, const pattern_step *step, const char *cursor)
    __attribute__((nonnull));

static inline const char *skip_members(matcher *self, const byte_set *set, const char *cursor,
                                       const char *end) {
    const char *stop = byte_set_skip(set, cursor, end, self->readable_end);
    self->budget -= (stop - cursor) >> 4;
    return stop;
}

static inline bool is_member_at(const matcher *self, const byte_set *set, const char *cursor) {
    return cursor < self->end && byte_set_has(set, *cursor);
}

static const char *match_greedy(matcher *self, const pattern_step *step, const char *cursor) {
    for (const char *stop = skip_members(self, &step->set, cursor, self->end);; stop--) {
        const char *match_end = is_member_at(self, &step[1].rejected_bytes, stop)
                                    ? nullptr
                                    : match_steps(self, step + 1, stop);
        if (match_end || stop == cursor || --self->budget < 0)
            return match_end;
    }
}

/* Tries to match at each position from `cursor` to `last`. Sets `*from` to the start of the
 * match. */
static inline const char *find_first_match(matcher *self, const pattern_step *step,
                                           const char *cursor, const char *last,
                                           const char **from) {
    for (;; cursor++) {
        if (is_member_at(self, &step->rejected_bytes, cursor))
            cursor = skip_members(self, &step->rejected_bytes, cursor, last);
        const char *match_end = match_steps(self, step, cursor);
        if (match_end || cursor == last || --self->budget < 0) {
            *from = cursor;
            return match_end;
        }
    }
}

static const char *match_lazy(matcher *self, const pattern_step *step, const char *cursor) {
    /* Scans the repetition in chunks, since it may be far longer than the match. */
    constexpr int CHUNK_SIZE = 64;
    for (;;) {
        const char *limit = cursor + MIN_OF(self->end - cursor, CHUNK_SIZE);
        const char *last = skip_members(self, &step->set, cursor, limit);
        const char *match_end = find_first_match(self, step + 1, cursor, last, &cursor);
        if (match_end || self->budget < 0 || !is_member_at(self, &step->set, last))
            return match_end;
        cursor = last + 1;
    }
}

static bool skip_balanced(matcher *self, const pattern_step *step, const char **cursor) {
    if (*cursor == self->end || (uint8_t)**cursor != step->operand)
        return false;
    int32_t depth = 1;
    for (++*cursor; depth > 0 && *cursor < self->end; ++*cursor, self->budget--) {
        uint8_t byte = (uint8_t)**cursor;
        depth += byte == step->closing_byte ? -1 : byte == step->operand;
    }
    return depth == 0;
}

/* The text is treated as if a zero byte preceded and followed it. */
static bool is_frontier(const matcher *self, const byte_set *set, const char *cursor) {
    return !set->has[cursor > self->start ? (uint8_t)cursor[-1] : 0] &&
           set->has[cursor < self->end ? (uint8_t)*cursor : 0];
}

static bool skip_backreference(const matcher *self, size_t capture, const char **cursor) {
    int32_t first = self->marks[2 * capture], size = self->marks[2 * capture + 1] - first;
    if (self->end - *cursor < size || memcmp(self->start + first, *cursor, (size_t)size) != 0)
        return false;
    *cursor += size;
    return true;
}

/* Matches the steps from `step` on at `cursor`. Returns the end of the match, or nullptr. */
static const char *match_steps(matcher *self, const pattern_step *step, const char *cursor) {
    for (;; step++) {
        /* The most frequent kinds are tested before the switch, whose indirect jump predicts
         * badly. */
        if (step->kind == STEP_MARK) {
            self->marks[step->operand] = (int32_t)(cursor - self->start);
            continue;
        }
        if (step->kind == STEP_BYTE) {
            if (!is_member_at(self, &step->set, cursor++))
                return nullptr;
            continue;
        }
        if (step->kind == STEP_POSSESSIVE) {
            cursor = skip_members(self, &step->set, cursor, self->end);
            continue;
        }
        switch (step->kind) {
        case STEP_OPTIONAL: {
            const char *match_end = is_member_at(self, &step->set, cursor)
                                        ? match_steps(self, step + 1, cursor + 1)
                                        : nullptr;
            if (match_end || --self->budget < 0)
                return match_end;
            break;
        }
        case STEP_GREEDY:
            return match_greedy(self, step, cursor);
        case STEP_LAZY:
            return match_lazy(self, step, cursor);
        case STEP_BALANCED:
            if (!skip_balanced(self, step, &cursor))
                return nullptr;
            break;
        case STEP_FRONTIER:
            if (!is_frontier(self, &step->set, cursor))
                return nullptr;
            break;
        case STEP_BACKREFERENCE:
            if (!skip_backreference(self, step->operand, &cursor))
                return nullptr;
            break;
        case STEP_AT_END:
            return cursor == self->end ? cursor : nullptr;
        default:
            return cursor;
        }
    }
}

bool pattern_search_subject(const pattern *self, pattern_subject *subject, int32_t from,
                            int32_t *marks) {
    matcher search = {
        .start = subject->start,
        .end = subject->end,
        .readable_end = self->vectorised ? subject->end + subject->padding : subject->start,
        .budget = subject->budget,
        .marks = marks,
    };
    const char *start = subject->start + from;
    const char *end = self->anchored
                          ? match_steps(&search, self->steps, start)
                          : find_first_match(&search, self->steps, start, subject->end, &start);
    subject->budget = search.budget;
    if (!end || search.budget < 0)
        return false;
    marks[0] = (int32_t)(start - subject->start);
    marks[1] = (int32_t)(end - subject->start);
    return true;
}

bool pattern_search(const pattern *self, const char *text, int32_t size, int32_t from,
                    int32_t *marks) {
    pattern_subject subject = {.start = text, .end = text + size, .budget = INT64_MAX};
    return pattern_search_subject(self, &subject, from, marks);
}
