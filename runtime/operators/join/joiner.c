/* Validates the records of a join, and sends them to an in-memory join table or, after the build
 * side exceeds the budget, to a spill tree. Spilled records get sequence numbers, by which the
 * output is sorted into the order of the in-memory join. */
#include "operators/join/joiner.h"

#include "base/memory.h"
#include "operators/join/spilled_join.h"
#include "operators/key/key.h"
#include "operators/partition/spill_tree.h"
#include "operators/sort/sequence_order.h"
#include "text/value_printer.h"
#include "vector/batch_buffer.h"
#include "vector/packed_cell.h"
#include "vector/packed_column.h"

#include <stdlib.h>

/* Unmatched build-side records sort after every record that has a probe side. */
constexpr double FIRST_BUILD_SEQUENCE = 0x1p52;

typedef struct join_input {
    uint32_t width; /* of the widest record so far */
    uint32_t key_kinds;
    uint64_t spilled_count;
    byte_buffer first_key; /* packed */
} join_input;

typedef struct joiner {
    kernel base;
    join_rules rules;
    uint32_t build_input;
    size_t budget;
    join_input inputs[2];
    bool rejects_null_keys;
    bool is_build_finished;
    batch narrowed;

    join_table *table; /* nullptr after spilling */
    spill_tree *spills;
    kernel *spilled_join;
    bool is_unordered;
} joiner;

static const join_rules rules_by_kind[] = {
    [JOIN_INNER] = {.emits_matches = true},
    [JOIN_LEFT] = {.emits_matches = true, .pads_unmatched = true, .keeps_unmatched = {true, false}},
    [JOIN_RIGHT] = {.emits_matches = true,
                    .pads_unmatched = true,
                    .keeps_unmatched = {false, true}},
    [JOIN_FULL] = {.emits_matches = true, .pads_unmatched = true, .keeps_unmatched = {true, true}},
    [JOIN_SEMI] = {.keeps_unmatched = {true, false}, .inverts_match = true},
    [JOIN_ANTI] = {.keeps_unmatched = {true, false}},
};

/* Checking records */

static uint32_t classify_tag(packed_tag tag) {
    if (tag == PACKED_NUMBER || tag == PACKED_INT64 || tag == PACKED_UINT64)
        return KEY_KIND_NUMBER;
    return tag == PACKED_STRING ? KEY_KIND_STRING : KEY_KIND_OTHER;
}

static uint32_t classify_key(const column *keys, uint32_t row) {
    packed_tag tag = packed_cell_tag(keys, row);
    if ((tag != PACKED_LIST && tag != PACKED_NUMBER_LIST) ||
        packed_get_count(keys->slices[row].data) == 0)
        return classify_tag(tag);
    const char *first = keys->slices[row].data + PACKED_HEADER_SIZE;
    uint32_t kind = tag == PACKED_LIST ? classify_tag(packed_get_tag(first)) : KEY_KIND_NUMBER;
    return kind == KEY_KIND_NUMBER   ? KEY_KIND_LIST_STARTING_WITH_NUMBER
           : kind == KEY_KIND_STRING ? KEY_KIND_LIST_STARTING_WITH_STRING
                                     : KEY_KIND_OTHER;
}

static void record_key_kinds(join_input *input, const batch *records) {
    const column *keys = &records->columns[0];
    if (input->key_kinds == 0)
        packed_append_cell(&input->first_key, keys, 0);
    uint32_t count = keys->type == COLUMN_PACKED ? records->count : 1;
    for (uint32_t row = 0; row < count; row++)
        input->key_kinds |= classify_key(keys, row);
}

static bool raise_null_key(uint32_t input, const batch *records, uint32_t row) {
    byte_buffer text = {}, cell = {};
    for (uint32_t index = 0; index < batch_get_record_width(records, row); index++) {
        cell.size = 0;
        packed_append_cell(&cell, &records->columns[index], row);
        byte_buffer_format(&text, "%s", index > 0 ? ", " : "");
        packed_describe(&text, cell.data);
    }
    error_set(ERROR_INPUT,
              "a join key cannot be or contain nil or sinter.null; filter out such records, or "
              "give them a key such as false\n  %s record: %.*s",
              input == 0 ? "left" : "right", (int)text.size, text.data);
    byte_buffer_free(&text);
    byte_buffer_free(&cell);
    return false;
}

static bool check_no_null_keys(uint32_t input, const batch *records) {
    const column *keys = &records->columns[0];
    for (uint32_t row = 0; keys->type == COLUMN_PACKED && row < records->count; row++)
        if (packed_contains_null(keys->slices[row].data))
            return raise_null_key(input, records, row);
    return true;
}

/* Returns the first row of maximum width. */
static uint32_t find_widest_row(const batch *records) {
    uint32_t widest = 0;
    for (uint32_t row = 1; records->ragged && row < records->count; row++)
        if (batch_get_record_width(records, row) > batch_get_record_width(records, widest))
            widest = row;
    return widest;
}

/* Checks that `records` can be joined with the other input's, and drops unused columns. */
static bool check_shape(joiner *self, uint32_t input, batch *records) {
    if (!key_check_has_values(records))
        return false;
    uint32_t row = find_widest_row(records);
    records->width = batch_get_record_width(records, row);
    records->ragged &= records->width > 2;
    self->inputs[input].width = MAX_OF(self->inputs[input].width, records->width);
    if (records->width > 2 && self->rules.keeps_unmatched[1 - input])
        return key_set_error(ERROR_INPUT, "the record with the key ", &records->columns[0], row,
                             " has several values, but a side of an outer join that can be absent "
                             "must be pairs: gather them with "
                             "mapValues(function(...) return {...} end)");
    uint32_t left_width = self->inputs[0].width, right_width = self->inputs[1].width;
    if (left_width + right_width - 1 <= BATCH_COLUMNS)
        return true;
    char *details =
        memory_format(" has %u values (the key, %u left and %u right); the maximum is %d: put one "
                      "side's values in a table with "
                      "mapValues(function(...) return {...} end)",
                      left_width + right_width - 1, left_width - 1, right_width - 1, BATCH_COLUMNS);
    key_set_error(ERROR_INPUT, "the join output for the key ", &records->columns[0], row, details);
    free(details);
    return false;
}

/* The kernel */

static bool reject_spilled_width() {
    return error_set(
        ERROR_MEMORY,
        "a join that exceeds its memory budget allows at most %d values in a record: gather some "
        "with mapValues(function(...) return {...} end), or raise --memory",
        BATCH_COLUMNS - 1);
}

/* `records` may exceed BATCH_ROWS. */
static bool spill_records(joiner *self, uint32_t input, const batch *records) {
    if (records->width == BATCH_COLUMNS ||
        self->inputs[0].width + self->inputs[1].width > BATCH_COLUMNS)
        return reject_spilled_width();
    double sequences[BATCH_ROWS];
    double base = input == self->build_input ? FIRST_BUILD_SEQUENCE : 0;
    for (uint32_t first = 0; first < records->count; first += BATCH_ROWS) {
        batch chunk;
        batch numbered;
        batch_view_rows(&chunk, records, first,
                        MIN_OF(records->count - first, (uint32_t)BATCH_ROWS));
        for (uint32_t row = 0; row < chunk.count; row++)
            sequences[row] = base + (double)self->inputs[input].spilled_count++;
        sequence_insert_column(&numbered, &chunk, 1, sequences);
        if (!kernel_add(spill_tree_get_writer(self->spills, input), 0, &numbered))
            return false;
    }
    return true;
}

static bool start_spilling(joiner *self) {
    bool ok = spill_records(self, self->build_input, join_table_get_build_records(self->table));
    join_table_destroy(self->table);
    self->table = nullptr;
    return ok;
}

/* Ends the build phase, on the first call only. */
static bool finish_build(joiner *self) {
    if (self->is_build_finished)
        return true;
    self->is_build_finished = true;
    if (self->table)
        join_table_finish_build(self->table);
    return spill_tree_finish_input(self->spills, self->build_input);
}

static bool add(kernel *base, uint32_t input, const batch *input_records) {
    joiner *self = (joiner *)base;
    batch *records = &self->narrowed;
    *records = *input_records;
    if (self->rejects_null_keys && !check_no_null_keys(input, records))
        return false;
    record_key_kinds(&self->inputs[input], records);
    if (self->rules.emits_matches && !check_shape(self, input, records))
        return false;
    if (!self->rules.emits_matches && input == 1) {
        records->width = 1;
        records->ragged = false;
    }
    if (input != self->build_input && !finish_build(self))
        return false;
    if (!self->table)
        return spill_records(self, input, records);
    if (input != self->build_input) {
        join_table_probe(self->table, records);
        return true;
    }
    join_table_add(self->table, records);
    return join_table_bytes(self->table) <= self->budget || start_spilling(self);
}

static bool finish(kernel *base) {
    joiner *self = (joiner *)base;
    if (!finish_build(self))
        return false;
    if (self->table) {
        join_table_end_probes(self->table);
        return true;
    }
    if (!spill_tree_finish_input(self->spills, 1 - self->build_input))
        return false;
    join_rules rules = self->rules;
    rules.has_sequences = true;
    self->spilled_join =
        sequence_order_create(spilled_join_create(rules, self->spills, self->budget),
                              !self->is_unordered, self->budget / 2);
    return true;
}

static bool next(kernel *base, const batch **records) {
    joiner *self = (joiner *)base;
    if (self->table)
        *records = join_table_next(self->table);
    return !self->spilled_join || kernel_next(self->spilled_join, records);
}

static void reset_input(joiner *self, uint32_t input) {
    byte_buffer_free(&self->inputs[input].first_key);
    self->inputs[input] = (join_input){};
}

void joiner_restart(kernel *base) {
    joiner *self = (joiner *)base;
    if (!self->is_build_finished)
        return;
    if (self->table)
        join_table_restart(self->table);
    kernel_destroy(self->spilled_join);
    self->spilled_join = nullptr;
    spill_tree_restart(self->spills, 1 - self->build_input);
    reset_input(self, 1 - self->build_input);
}

static void destroy(kernel *base) {
    joiner *self = (joiner *)base;
    kernel_destroy(self->spilled_join);
    spill_tree_destroy(self->spills);
    join_table_destroy(self->table);
    reset_input(self, 0);
    reset_input(self, 1);
    free(self);
}

kernel *joiner_create(join_kind kind, uint32_t build_input, size_t memory_budget) {
    static const kernel_methods methods = {
        .add = add, .finish = finish, .next = next, .destroy = destroy};
    joiner *self = NEW(joiner);
    self->base.methods = &methods;
    self->rules = rules_by_kind[kind];
    self->build_input = build_input;
    self->budget = MIN_OF(memory_budget, MAX_OPERATOR_BUDGET);
    self->table = join_table_create(self->rules, build_input);
    self->spills = spill_tree_create(2, 1, self->budget);
    return &self->base;
}

void joiner_reject_null_keys(kernel *base) {
    ((joiner *)base)->rejects_null_keys = true;
}

/* Key kinds */

uint32_t joiner_get_key_kinds(const kernel *base, uint32_t input) {
    return ((const joiner *)base)->inputs[input].key_kinds;
}

void joiner_describe_key(const kernel *base, uint32_t input, byte_buffer *out) {
    const join_input *described = &((const joiner *)base)->inputs[input];
    if (described->key_kinds)
        packed_describe(out, described->first_key.data);
}

/* Returns nullptr unless `kinds` is a single kind that joiner_check_key_kinds compares. */
static const char *describe_kinds(uint32_t kinds) {
    switch (kinds) {
    case KEY_KIND_NUMBER:
        return "are all numbers";
    case KEY_KIND_STRING:
        return "are all strings";
    case KEY_KIND_LIST_STARTING_WITH_NUMBER:
        return "all start with numbers";
    case KEY_KIND_LIST_STARTING_WITH_STRING:
        return "all start with strings";
    default:
        return nullptr;
    }
}

bool joiner_check_key_kinds(uint32_t left_kinds, const char *left_example, uint32_t right_kinds,
                            const char *right_example) {
    const char *left = describe_kinds(left_kinds), *right = describe_kinds(right_kinds);
    uint32_t both = left_kinds | right_kinds;
    if (!left || !right ||
        (both != (KEY_KIND_NUMBER | KEY_KIND_STRING) &&
         both != (KEY_KIND_LIST_STARTING_WITH_NUMBER | KEY_KIND_LIST_STARTING_WITH_STRING)))
        return true;
    return error_set(ERROR_INPUT,
                     "no key can match: the left keys %s, such as %s, and the right keys %s, such "
                     "as %s. Convert one side with tonumber or tostring, or read both columns "
                     "alike with csvFile's `types` option. Numbers round ids of over 15 digits, so "
                     "make those text, with (\"%%d\"):format(id)",
                     left, left_example, right, right_example);
}

void joiner_set_ordered(kernel *base, bool is_ordered) {
    ((joiner *)base)->is_unordered = !is_ordered;
}
