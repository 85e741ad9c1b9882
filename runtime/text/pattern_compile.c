/* Parses a Lua pattern into the steps of pattern_program.h, and optimises them. */
#include "base/memory.h"
#include "text/pattern_program.h"

#include <stdlib.h>
#include <string.h>

/* LuaJIT's matcher recurses at most once per step, and raises an error at depth 200. */
constexpr int MAX_STEPS = 190;

typedef struct parser {
    const char *cursor;
    const char *end;
    pattern *program;
    size_t capacity;
    uint32_t open_captures[PATTERN_MAX_CAPTURES]; /* the captures that are not yet closed */
    uint32_t open_count;
} parser;

/* Returns the ASCII ranges of a class such as %a as pairs of bounds, or nullptr if `letter` is not
 * a class. */
static const char *get_class_ranges(int letter) {
    static const char *const RANGES[26] = {
        ['a' - 'a'] = "azAZ",   ['c' - 'a'] = "\1\37\177\177",
        ['d' - 'a'] = "09",     ['g' - 'a'] = "!~",
        ['l' - 'a'] = "az",     ['p' - 'a'] = "!/:@[`{~",
        ['s' - 'a'] = "\t\r  ", ['u' - 'a'] = "AZ",
        ['w' - 'a'] = "azAZ09", ['x' - 'a'] = "09afAF",
        ['z' - 'a'] = "",
    };
    return letter >= 'a' && letter <= 'z' ? RANGES[letter - 'a'] : nullptr;
}

static void add_range(byte_set *set, char first, char last) {
    for (int byte = (uint8_t)first; byte <= (uint8_t)last; byte++)
        byte_set_add(set, (uint8_t)byte);
}

/* Adds the class or the literal that % followed by `escaped` denotes. */
static void add_escape(byte_set *set, char escaped) {
    int letter = escaped | 0x20;
    const char *ranges = get_class_ranges(letter);
    if (!ranges) {
        byte_set_add(set, (uint8_t)escaped);
        return;
    }
    byte_set members = {};
    if (letter == 'c' || letter == 'z')
        byte_set_add(&members, 0);
    for (; *ranges; ranges += 2)
        add_range(&members, ranges[0], ranges[1]);
    if (letter != escaped)
        byte_set_invert(&members);
    byte_set_add_all(set, &members);
}

/* Parses a bracketed set after its opening [. The first member may be a ]. */
static bool parse_brackets(parser *self, byte_set *set) {
    bool inverted = self->cursor < self->end && *self->cursor == '^';
    const char *cursor = self->cursor + inverted, *close = cursor;
    do {
        if (close >= self->end)
            return false;
        close += *close == '%' && close + 1 < self->end ? 2 : 1;
    } while (close >= self->end || *close != ']');

    for (; cursor < close; cursor++) {
        if (*cursor == '%') {
            add_escape(set, *++cursor);
        } else if (cursor + 2 < close && cursor[1] == '-') {
            add_range(set, cursor[0], cursor[2]);
            cursor += 2;
        } else {
            byte_set_add(set, (uint8_t)*cursor);
        }
    }
    if (inverted)
        byte_set_invert(set);
    self->cursor = close + 1;
    return true;
}

static bool parse_set(parser *self, byte_set *set) {
    char first = *self->cursor++;
    if (first == '[')
        return parse_brackets(self, set);
    if (first == '%' && self->cursor == self->end)
        return false;
    if (first == '%')
        add_escape(set, *self->cursor++);
    else if (first == '.')
        byte_set_invert(set);
    else
        byte_set_add(set, (uint8_t)first);
    return true;
}

/* The returned pointer is valid until the next add_step. */
static pattern_step *add_step(parser *self, step_kind kind, uint32_t operand) {
    pattern *program = self->program;
    RESERVE(program->steps, self->capacity, program->step_count + 1);
    pattern_step *step = &program->steps[program->step_count++];
    *step = (pattern_step){.kind = kind, .operand = (uint8_t)operand};
    return step;
}

static bool consume_character(parser *self, char expected) {
    bool found = self->cursor < self->end && *self->cursor == expected;
    self->cursor += found;
    return found;
}

static bool parse_repetition(parser *self) {
    byte_set set = {};
    if (!parse_set(self, &set))
        return false;
    step_kind kind = STEP_BYTE;
    if (consume_character(self, '+')) {
        add_step(self, STEP_BYTE, 0)->set = set;
        kind = STEP_GREEDY;
    } else if (consume_character(self, '*')) {
        kind = STEP_GREEDY;
    } else if (consume_character(self, '-')) {
        kind = STEP_LAZY;
    } else if (consume_character(self, '?')) {
        kind = STEP_OPTIONAL;
    }
    add_step(self, kind, 0)->set = set;
    return true;
}

static bool close_capture(parser *self) {
    if (self->open_count == 0)
        return false;
    add_step(self, STEP_MARK, 2 * self->open_captures[--self->open_count] + 1);
    return true;
}

static bool open_capture(parser *self) {
    if (self->program->capture_count == PATTERN_MAX_CAPTURES)
        return false;
    uint32_t capture = ++self->program->capture_count;
    self->open_captures[self->open_count++] = capture;
    add_step(self, STEP_MARK, 2 * capture);
    if (self->cursor < self->end && *self->cursor == ')')
        self->program->positions |= (uint64_t)1 << capture;
    return true;
}

static bool parse_backreference(parser *self, uint32_t capture) {
    for (uint32_t i = 0; i < self->open_count; i++)
        if (self->open_captures[i] == capture)
            return false;
    add_step(self, STEP_BACKREFERENCE, capture);
    return capture >= 1 && capture <= self->program->capture_count &&
           !pattern_is_position(self->program, capture);
}

static bool parse_balance(parser *self) {
    if (self->end - self->cursor < 2)
        return false;
    add_step(self, STEP_BALANCED, (uint8_t)self->cursor[0])->closing_byte =
        (uint8_t)self->cursor[1];
    self->cursor += 2;
    return true;
}

static bool parse_item(parser *self) {
    if (consume_character(self, '('))
        return open_capture(self);
    if (consume_character(self, ')'))
        return close_capture(self);
    if (self->cursor + 1 == self->end && consume_character(self, '$')) {
        add_step(self, STEP_AT_END, 0);
        return true;
    }
    int escaped = self->end - self->cursor >= 2 && *self->cursor == '%' ? self->cursor[1] : 0;
    if (escaped != 'b' && escaped != 'f' && (escaped < '0' || escaped > '9'))
        return parse_repetition(self);
    self->cursor += 2;
    if (escaped == 'b')
        return parse_balance(self);
    if (escaped == 'f')
        return consume_character(self, '[') &&
               parse_brackets(self, &add_step(self, STEP_FRONTIER, 0)->set);
    return parse_backreference(self, (uint32_t)(escaped - '0'));
}

static bool parse_pattern(parser *self, pattern_syntax syntax) {
    self->program->anchored = syntax == PATTERN_MATCH && consume_character(self, '^');
    while (self->cursor < self->end) {
        if (syntax == PATTERN_PLAIN)
            byte_set_add(&add_step(self, STEP_BYTE, 0)->set, (uint8_t)*self->cursor++);
        else if (!parse_item(self))
            return false;
        if (self->program->step_count > MAX_STEPS)
            return false;
    }
    add_step(self, STEP_DONE, 0);
    return self->open_count == 0;
}

/* Returns the bytes at which a match from `step` can start. `follow_set` is that set for the next
 * step. */
static byte_set compute_first_set(const pattern_step *step, const byte_set *follow_set) {
    byte_set first_set = {};
    switch (step->kind) {
    case STEP_BYTE:
    case STEP_FRONTIER:
        return step->set;
    case STEP_MARK:
        return *follow_set;
    case STEP_AT_END:
        return first_set;
    case STEP_BALANCED:
        byte_set_add(&first_set, step->operand);
        return first_set;
    case STEP_BACKREFERENCE:
    case STEP_DONE:
        byte_set_invert(&first_set);
        return first_set;
    default:
        first_set = step->set;
        byte_set_add_all(&first_set, follow_set);
        return first_set;
    }
}

/* Computes each step's `rejected_bytes` in a backward pass. Makes a repetition possessive if its
 * set is disjoint from the follow set, or if it is greedy and the remaining steps always match. */
static void optimise_steps(pattern *self) {
    byte_set follow_set = {};
    bool rest_always_matches = true;
    for (uint32_t i = self->step_count; i-- > 0;) {
        pattern_step *step = &self->steps[i];
        bool is_repetition = step->kind == STEP_GREEDY || step->kind == STEP_LAZY;
        if (is_repetition && !byte_set_overlaps(&step->set, &follow_set))
            step->kind = STEP_POSSESSIVE;
        if (step->kind == STEP_GREEDY && rest_always_matches)
            step->kind = STEP_POSSESSIVE;
        rest_always_matches &= is_repetition || step->kind == STEP_OPTIONAL ||
                               step->kind == STEP_MARK || step->kind == STEP_DONE;
        follow_set = step->rejected_bytes = compute_first_set(step, &follow_set);
        byte_set_invert(&step->rejected_bytes);
    }
}

pattern *pattern_compile(const char *source, size_t size, pattern_syntax syntax) {
    parser state = {.cursor = source, .end = source + size, .program = NEW(pattern)};
    if (memchr(source, 0, size) || !parse_pattern(&state, syntax)) {
        pattern_destroy(state.program);
        return nullptr;
    }
    optimise_steps(state.program);
    state.program->vectorised = cpu_has_avx2();
    return state.program;
}

void pattern_destroy(pattern *self) {
    if (self)
        free(self->steps);
    free(self);
}

uint32_t pattern_capture_count(const pattern *self) {
    return self->capture_count;
}

bool pattern_is_position(const pattern *self, uint32_t capture) {
    return self->positions >> capture & 1;
}

const byte_set *pattern_get_run_set(const pattern *self) {
    uint32_t captures = self->capture_count;
    const pattern_step *first = self->steps + captures;
    bool is_run = !self->anchored && captures <= 1 && self->step_count == 3 + 2 * captures &&
                  first[0].kind == STEP_BYTE && first[1].kind == STEP_POSSESSIVE &&
                  memcmp(&first[0].set, &first[1].set, sizeof(byte_set)) == 0;
    return is_run ? &first->set : nullptr;
}
