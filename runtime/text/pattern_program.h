/* A compiled pattern is a linear sequence of steps. Lua patterns have no alternation and repeat
 * only single bytes, so backtracking only tries another repetition count, and every path passes the
 * capture marks in the same order. */
#pragma once

#include "base/bytes.h"
#include "text/byte_set.h"
#include "text/pattern.h"

typedef enum step_kind : uint8_t {
    STEP_BYTE,          /* one byte of the set */
    STEP_OPTIONAL,      /* ? */
    STEP_GREEDY,        /* * and, after a STEP_BYTE, + */
    STEP_LAZY,          /* - */
    STEP_POSSESSIVE,    /* a repetition that never needs to backtrack */
    STEP_MARK,          /* stores the position in marks[operand] */
    STEP_BALANCED,      /* %b: `operand` opens and `closing_byte` closes */
    STEP_FRONTIER,      /* %f */
    STEP_BACKREFERENCE, /* %1: the text of capture number `operand` */
    STEP_AT_END,        /* $ */
    STEP_DONE,
} step_kind;

typedef struct pattern_step {
    step_kind kind;
    uint8_t operand;
    uint8_t closing_byte;
    byte_set set;
    byte_set rejected_bytes; /* bytes at which matching from this step must fail */
} pattern_step;

struct pattern {
    bool anchored;
    bool vectorised;
    uint32_t capture_count;
    uint64_t positions; /* a bit for each position capture */
    uint32_t step_count;
    pattern_step *steps;
};

/* The text to search, and a budget that bounds backtracking. */
typedef struct pattern_subject {
    const char *start;
    const char *end;
    uint32_t padding; /* bytes that may be read after the end */
    int64_t budget;   /* decreases with each attempt; a search aborts when it is negative */
} pattern_subject;

/* Points `subject` at `text`, and increases the budget in proportion to the text's size. */
static inline void pattern_subject_load(pattern_subject *subject, const pattern *self, slice text) {
    constexpr int BUDGET_PER_BYTE = 32;
    subject->start = text.data;
    subject->end = text.data + text.size;
    subject->budget += BUDGET_PER_BYTE * ((int64_t)text.size + self->step_count);
}

/* As pattern_search, but also returns false if `subject->budget` is exhausted. */
bool pattern_search_subject(const pattern *self, pattern_subject *subject, int32_t from,
                            int32_t *marks);

/* As substitution_run, for a simple replacement. Each byte written is charged to the budget. */
int32_t pattern_substitute(const pattern *self, pattern_subject *subject, slice replacement,
                           byte_buffer *out);

/* Returns the byte set if the pattern is one set followed by +, optionally inside the only capture.
 * Otherwise returns nullptr. */
const byte_set *pattern_get_run_set(const pattern *self);
