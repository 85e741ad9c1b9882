/* An in-memory hash join. The call order is:
 *
 *   join_table_add for each build-side batch, then join_table_finish_build
 *   for each probe-side batch:  join_table_probe, then join_table_next until it returns nullptr
 *   at the end:  join_table_end_probes, then join_table_next until it returns nullptr */
#pragma once

#include "vector/batch.h"

/* Selects the records that a join emits. */
typedef struct join_rules {
    bool emits_matches;
    bool pads_unmatched;     /* with a nil for the absent side */
    bool keeps_unmatched[2]; /* by input */
    bool inverts_match;      /* `keeps_unmatched` selects the matched records instead */

    /* Each input record has a sequence number after its key. An output record omits both sides'
     * sequence numbers, and is prefixed with the smaller one. */
    bool has_sequences;
} join_rules;

typedef struct join_table join_table;

NODISCARD join_table *join_table_create(join_rules rules, uint32_t build_input);

void join_table_add(join_table *table, const batch *records);

/* The memory that the table needs after join_table_finish_build. */
size_t join_table_bytes(const join_table *table);

/* Returns the build-side records, except those that cannot affect the result. */
const batch *join_table_get_build_records(const join_table *table);

void join_table_finish_build(join_table *table);

/* Borrows `records` until join_table_next returns nullptr. */
void join_table_probe(join_table *table, const batch *records);

void join_table_end_probes(join_table *table);

const batch *join_table_next(join_table *table);

/* Restores the state that join_table_finish_build left. */
void join_table_restart(join_table *table);

/* Accepts nullptr. */
void join_table_destroy(join_table *table);
