/* Build-side records are buffered in arrival order, and a key table maps their keys to slots. If
 * the keys are unique, a slot is a row index. Otherwise `grouped_rows` lists the rows by slot.
 *
 * Output takes two steps: list pairs of a probe row and a build row, then gather their values. */
#include "operators/join/join_table.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "base/switches.h"
#include "operators/hash_table/key_table.h"
#include "operators/key/key.h"
#include "operators/sort/sequence_order.h"
#include "vector/batch_buffer.h"
#include "vector/column_copy.h"
#include "vector/gather.h"
#include "vector/packed_cell.h"

#include <math.h>
#include <stdlib.h>

static_assert((int)KEY_ABSENT == (int)GATHER_NO_ROW, "slots serve as rows to gather");

struct join_table {
    join_rules rules;
    uint32_t build_input;
    key_table *keys;
    batch_buffer build_side;
    byte_buffer build_slots; /* a uint32_t per build row */
    uint32_t *group_starts;  /* by slot, plus an end entry; nullptr if slots are rows */
    uint32_t *grouped_rows;
    bool *matched; /* by slot, if unmatched build rows are kept */
    key_table *string_dictionary;
    bool has_scattered_values;

    const batch *probe_side;
    const uint32_t *probe_slots;
    uint32_t probe_row;          /* the next row to pair */
    uint32_t paired_match_count; /* the matches of `probe_row` already paired */
    bool probes_ended;
    uint32_t unmatched_scan_row; /* the next build row to check, after `probes_ended` */

    batch_gather gather;
    byte_buffer left_keys;
    batch output;
    byte_buffer sequences; /* a double for each output row */

    /* The remaining fields need no initialization. */
    uint32_t probe_rows[BATCH_ROWS];
    uint32_t build_rows[BATCH_ROWS];
};

join_table *join_table_create(join_rules rules, uint32_t build_input) {
    join_table *table = memory_allocate(sizeof *table);
    memset(table, 0, offsetof(join_table, probe_rows));
    table->rules = rules;
    table->build_input = build_input;
    table->keys = key_table_create();
    return table;
}

static bool keeps_unmatched_build_rows(const join_table *table) {
    return table->rules.keeps_unmatched[table->build_input];
}

static bool keeps_unmatched_probe_rows(const join_table *table) {
    return table->rules.keeps_unmatched[1 - table->build_input];
}

/* Building */

void join_table_add(join_table *table, const batch *records) {
    const key_assignment *assigned =
        key_table_assign(table->keys, &records->columns[0], records->count);
    if (table->rules.emits_matches || keeps_unmatched_build_rows(table)) {
        batch_buffer_append(&table->build_side, records);
        byte_buffer_append(&table->build_slots, assigned->slots, records->count * sizeof(uint32_t));
    } else {
        batch keys = {.count = records->count, .width = 1, .columns = {records->columns[0]}};
        batch_buffer_append_rows(&table->build_side, &keys, assigned->new_group_rows,
                                 assigned->new_group_count);
    }
}

size_t join_table_bytes(const join_table *table) {
    return key_table_bytes(table->keys) + batch_buffer_bytes(&table->build_side) +
           2 * table->build_slots.size +
           key_table_count(table->keys) * (sizeof *table->group_starts + sizeof *table->matched);
}

const batch *join_table_get_build_records(const join_table *table) {
    return &table->build_side.rows;
}

static const uint32_t *get_build_slots(const join_table *table) {
    return (const uint32_t *)table->build_slots.data;
}

static void group_rows_by_slot(join_table *table) {
    uint32_t slot_count = key_table_count(table->keys);
    uint32_t row_count = table->build_side.rows.count;
    const uint32_t *slots = get_build_slots(table);
    uint32_t *starts = table->group_starts = memory_allocate_zeroed(slot_count + 1, sizeof *starts);
    uint32_t *rows = table->grouped_rows = memory_allocate_random_access(row_count * sizeof *rows);
    for (uint32_t row = 0; row < row_count; row++)
        starts[slots[row]]++;
    for (uint32_t slot = 1; slot <= slot_count; slot++)
        starts[slot] += starts[slot - 1];
    for (uint32_t row = row_count; row-- > 0;)
        rows[--starts[slots[row]]] = row;
}

/* Points equal strings at one copy, so that a low-cardinality column stays cached. Returns false if
 * the distinct strings exceed CORE_CACHE_BYTES. */
static bool deduplicate_strings(key_table *dictionary, slice *strings, uint32_t count) {
    for (uint32_t first = 0; first < count; first += BATCH_ROWS) {
        if (key_table_bytes(dictionary) > CORE_CACHE_BYTES)
            return false;
        uint32_t size = MIN_OF(count - first, (uint32_t)BATCH_ROWS);
        column chunk = {.type = COLUMN_STRINGS, .slices = strings + first};
        const uint32_t *slots = key_table_assign(dictionary, &chunk, size)->slots;
        column copies;
        key_table_get_keys(dictionary, 0, &copies);
        for (uint32_t i = 0; i < size; i++)
            strings[first + i] = copies.slices[slots[i]];
    }
    switch_record_use("string_deduplication");
    return key_table_bytes(dictionary) <= CORE_CACHE_BYTES;
}

static void deduplicate_build_strings(join_table *table) {
    const batch *build_side = &table->build_side.rows;
    table->string_dictionary = key_table_create();
    for (uint32_t index = 1; index < build_side->width; index++) {
        column_type type = build_side->columns[index].type;
        bool is_deduplicated =
            type == COLUMN_STRINGS && switch_is_on("string_deduplication") &&
            deduplicate_strings(table->string_dictionary,
                                (slice *)table->build_side.arrays[index].data, build_side->count);
        table->has_scattered_values |= type != COLUMN_NUMBERS && !is_deduplicated;
    }
}

void join_table_finish_build(join_table *table) {
    bool is_unique = key_table_count(table->keys) == table->build_side.rows.count;
    if (table->rules.emits_matches && !(is_unique && switch_is_on("unique_join")))
        group_rows_by_slot(table);
    else if (table->rules.emits_matches)
        switch_record_use("unique_join");
    if (table->build_side.bytes.allocated_bytes > CORE_CACHE_BYTES)
        deduplicate_build_strings(table);
    if (keeps_unmatched_build_rows(table))
        table->matched =
            memory_allocate_zeroed(key_table_count(table->keys), sizeof *table->matched);
}

/* Pairing. Each pair_* function fills `probe_rows` and `build_rows`, and returns the pair count. */

void join_table_probe(join_table *table, const batch *records) {
    const uint32_t *slots = key_table_find(table->keys, &records->columns[0], records->count);
    table->probe_side = records;
    table->probe_slots = slots;
    table->probe_row = 0;
    for (uint32_t row = 0; table->matched && row < records->count; row++)
        if (slots[row] != KEY_ABSENT)
            table->matched[slots[row]] = true;
}

/* Requires that each probe row produces at most one output row. */
static uint32_t pair_unique_keys(join_table *table) {
    const uint32_t *slots = table->probe_slots;
    bool is_kept = keeps_unmatched_probe_rows(table), is_inverted = table->rules.inverts_match;
    const bool is_emitted[] = {table->rules.emits_matches || (is_kept && is_inverted),
                               is_kept && !is_inverted};
    uint32_t row_count = table->probe_row = table->probe_side->count;
    size_t count = 0;
    for (uint32_t row = 0; row < row_count; row++) {
        uint32_t slot = slots[row];
        table->probe_rows[count] = row;
        table->build_rows[count] = slot;
        count += is_emitted[slot == KEY_ABSENT];
    }
    return (uint32_t)count;
}

static uint32_t pair_duplicate_keys(join_table *table) {
    static const uint32_t no_row = GATHER_NO_ROW;
    uint32_t count = 0;
    for (; table->probe_row < table->probe_side->count; table->probe_row++) {
        uint32_t slot = table->probe_slots[table->probe_row];
        const uint32_t *matches = &no_row;
        uint32_t match_count = keeps_unmatched_probe_rows(table);
        if (slot != KEY_ABSENT) {
            matches = table->grouped_rows + table->group_starts[slot];
            match_count = table->group_starts[slot + 1] - table->group_starts[slot];
        }
        uint32_t pair_count = MIN_OF(match_count - table->paired_match_count, BATCH_ROWS - count);
        for (uint32_t i = 0; i < pair_count; i++) {
            table->probe_rows[count + i] = table->probe_row;
            /* Without a match, `match_count` is at most 1, so only `no_row` itself is read.
             * NOLINTNEXTLINE(clang-analyzer-security.ArrayBound) */
            table->build_rows[count + i] = matches[table->paired_match_count + i];
        }
        count += pair_count;
        table->paired_match_count += pair_count;
        if (table->paired_match_count < match_count)
            break;
        table->paired_match_count = 0;
    }
    return count;
}

static uint32_t pair_unmatched_build_rows(join_table *table) {
    uint32_t count = 0;
    for (; table->unmatched_scan_row < table->build_side.rows.count && count < BATCH_ROWS;
         table->unmatched_scan_row++) {
        table->probe_rows[count] = GATHER_NO_ROW;
        table->build_rows[count] = table->unmatched_scan_row;
        count += table->matched[get_build_slots(table)[table->unmatched_scan_row]] ==
                 table->rules.inverts_match;
    }
    return count;
}

/* Gathering */

typedef struct join_side {
    const batch *records;
    const uint32_t *rows;
} join_side;

static const batch *gather_sides(join_table *table, join_side key, join_side probe_side,
                                 uint32_t count) {
    join_side sides[2] = {probe_side, probe_side};
    sides[table->build_input] = (join_side){&table->build_side.rows, table->build_rows};
    batch keys = {.count = key.records->count, .width = 1, .columns = {key.records->columns[0]}};
    batch_gather_begin(&table->gather, count);
    batch_gather_columns(&table->gather, &keys, 0, key.rows);
    uint32_t first_value = table->rules.has_sequences ? 2 : 1;
    for (int input = 0; input < 2; input++)
        if (table->rules.pads_unmatched)
            batch_gather_optional(&table->gather, sides[input].records, first_value,
                                  sides[input].rows);
        else
            batch_gather_columns(&table->gather, sides[input].records, first_value,
                                 sides[input].rows);
    return batch_gather_end(&table->gather);
}

static void append_values(batch *output, const batch *source, uint32_t first_column) {
    for (uint32_t index = first_column; index < source->width; index++)
        output->columns[output->width++] = source->columns[index];
}

/* Requires that each probe row produces exactly one output row. Copies only build-side values. */
static const batch *gather_build_values_only(join_table *table) {
    const batch *probe_side = table->probe_side;
    batch_gather_begin(&table->gather, probe_side->count);
    batch_gather_optional(&table->gather, &table->build_side.rows, 1, table->build_rows);
    const batch *build_side = batch_gather_end(&table->gather);
    batch *output = &table->output;
    output->count = probe_side->count;
    output->width = 1;
    output->columns[0] = probe_side->columns[0];
    if (table->build_input == 0)
        append_values(output, build_side, 0);
    append_values(output, probe_side, 1);
    if (table->build_input == 1)
        append_values(output, build_side, 0);
    return output;
}

/* Whether any number is a zero or a NaN, which have several representations. */
CPU_CLONES static bool has_ambiguous_number(const double *numbers, size_t count) {
    int64_t found = 0;
    for (size_t i = 0; i < count; i++)
        found |= !islessgreater(numbers[i], 0.0);
    return found;
}

/* Equal keys can have different representations, such as 1 and 1LL. A match must show the left
 * record's key, so this substitutes the build-side keys when the left input is the build side. */
static const batch *substitute_build_keys(join_table *table, const batch *joined) {
    const column *build_side = &table->build_side.rows.columns[0];
    column probe_side = joined->columns[0];
    bool are_numbers = build_side->type == COLUMN_NUMBERS && probe_side.type == COLUMN_NUMBERS;
    if (are_numbers ? !has_ambiguous_number(probe_side.numbers, joined->count)
                    : build_side->type != COLUMN_PACKED && probe_side.type != COLUMN_PACKED)
        return joined;
    void *keys = byte_buffer_reserve(&table->left_keys, joined->count * sizeof(slice));
    for (uint32_t i = 0; i < joined->count; i++) {
        bool is_match = table->build_rows[i] != GATHER_NO_ROW;
        const column *source = is_match ? build_side : &probe_side;
        uint32_t row = is_match ? table->build_rows[i] : i;
        if (are_numbers)
            ((double *)keys)[i] = source->numbers[row];
        else
            ((slice *)keys)[i] = column_pack_cell(source, row, &table->gather.bytes);
    }
    table->output = *joined;
    table->output.columns[0] =
        (column){.type = are_numbers ? COLUMN_NUMBERS : COLUMN_PACKED, .numbers = keys};
    return &table->output;
}

static const batch *gather_pairs(join_table *table, uint32_t count) {
    const batch *probe_side = table->probe_side;
    if (!table->rules.emits_matches)
        return batch_gather_rows(&table->gather, probe_side, table->probe_rows, count);
    join_side side = {probe_side, table->probe_rows};
    bool can_borrow = !table->group_starts && count == probe_side->count && !probe_side->ragged &&
                      !table->build_side.rows.ragged && !table->rules.has_sequences;
    const batch *joined =
        can_borrow ? gather_build_values_only(table) : gather_sides(table, side, side, count);
    if (table->has_scattered_values)
        key_prefetch_payloads(&table->gather.rows);
    return table->build_input == 0 ? substitute_build_keys(table, joined) : joined;
}

static const batch *gather_unmatched_build_rows(join_table *table, uint32_t count) {
    static const batch no_records;
    if (!table->rules.pads_unmatched)
        return batch_gather_rows(&table->gather, &table->build_side.rows, table->build_rows, count);
    return gather_sides(table, (join_side){&table->build_side.rows, table->build_rows},
                        (join_side){&no_records, table->probe_rows}, count);
}

static double get_sequence(const batch *side, uint32_t row) {
    return row == GATHER_NO_ROW ? INFINITY : packed_cell_number(&side->columns[1], row);
}

/* If `rules.has_sequences`, prefixes each joined record with its pair's sequence number. */
static const batch *prepend_sequences(join_table *table, const batch *joined) {
    if (!table->rules.has_sequences)
        return joined;
    double *sequences =
        (double *)byte_buffer_reserve(&table->sequences, joined->count * sizeof(double));
    bool has_build_rows = table->rules.emits_matches || table->probes_ended;
    for (uint32_t i = 0; i < joined->count; i++) {
        uint32_t build_row = has_build_rows ? table->build_rows[i] : GATHER_NO_ROW;
        sequences[i] = fmin(get_sequence(table->probe_side, table->probe_rows[i]),
                            get_sequence(&table->build_side.rows, build_row));
    }
    batch values = *joined;
    if (!table->rules.emits_matches && !table->rules.pads_unmatched) /* whole input records */
        sequence_remove_column(&values, joined, 1);
    sequence_insert_column(&table->output, &values, 0, sequences);
    return &table->output;
}

const batch *join_table_next(join_table *table) {
    if (table->probes_ended) {
        uint32_t count = table->matched ? pair_unmatched_build_rows(table) : 0;
        return count ? prepend_sequences(table, gather_unmatched_build_rows(table, count))
                     : nullptr;
    }
    uint32_t count = 0;
    if (table->probe_side && table->probe_row < table->probe_side->count)
        count = table->group_starts ? pair_duplicate_keys(table) : pair_unique_keys(table);
    if (count > 0)
        return prepend_sequences(table, gather_pairs(table, count));
    table->probe_side = nullptr;
    return nullptr;
}

void join_table_end_probes(join_table *table) {
    table->probes_ended = true;
}

void join_table_restart(join_table *table) {
    table->probe_side = nullptr;
    table->paired_match_count = 0;
    table->probes_ended = false;
    table->unmatched_scan_row = 0;
    if (table->matched)
        memset(table->matched, 0, key_table_count(table->keys) * sizeof *table->matched);
}

void join_table_destroy(join_table *table) {
    if (!table)
        return;
    key_table_destroy(table->keys);
    key_table_destroy(table->string_dictionary);
    batch_buffer_free(&table->build_side);
    byte_buffer_free(&table->build_slots);
    free(table->group_starts);
    free(table->grouped_rows);
    free(table->matched);
    byte_buffer_free(&table->left_keys);
    byte_buffer_free(&table->sequences);
    batch_gather_free(&table->gather);
    free(table);
}
