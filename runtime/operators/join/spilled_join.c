/* Joins each bucket of a spill tree with the smaller input as the build side. If the build side
 * exceeds the budget, both inputs are repartitioned one level deeper.
 *
 * Repartitioning cannot split a hot key. When it stops reducing the build side, a block nested-loop
 * join builds one chunk at a time, and probes each chunk with the whole probe side. One chunk
 * cannot identify the probe records that match no chunk, so an outer join finds those in a second
 * pass with the sides swapped. */
#include "operators/join/spilled_join.h"

#include "base/memory.h"

#include <stdlib.h>

typedef struct join_pass {
    join_rules rules;
    uint32_t build_input;
} join_pass;

typedef struct spilled_join {
    kernel base;
    join_rules rules;
    spill_tree *spills;
    size_t budget;

    /* The state of the current bucket. */
    join_pass pass;
    bool needs_second_pass;
    kernel *build_reader; /* nullptr after the last chunk */
    join_table *table;
    kernel *probe_reader; /* nullptr after the last probe batch */
} spilled_join;

static void close_kernel(kernel **open) {
    kernel_destroy(*open);
    *open = nullptr;
}

static void close_table(spilled_join *self) {
    join_table_destroy(self->table);
    self->table = nullptr;
}

static bool build_next_chunk(spilled_join *self) {
    self->table = join_table_create(self->pass.rules, self->pass.build_input);
    while (self->build_reader && join_table_bytes(self->table) <= self->budget) {
        const batch *records;
        if (!kernel_next(self->build_reader, &records))
            return false;
        if (records)
            join_table_add(self->table, records);
        else
            close_kernel(&self->build_reader);
    }
    join_table_finish_build(self->table);
    self->probe_reader = spill_tree_create_reader(self->spills, 1 - self->pass.build_input);
    return true;
}

static bool start_pass(spilled_join *self, join_pass pass) {
    self->pass = pass;
    self->build_reader = spill_tree_create_reader(self->spills, pass.build_input);
    return build_next_chunk(self);
}

static void close_pass(spilled_join *self) {
    close_table(self);
    close_kernel(&self->build_reader);
    close_kernel(&self->probe_reader);
}

static bool repartition_bucket(spilled_join *self) {
    for (uint32_t input = 0; input < 2; input++) {
        kernel *writer = spill_tree_get_writer(self->spills, input);
        if (!spill_tree_transfer_bucket(self->spills, input, writer, 0) ||
            !spill_tree_finish_input(self->spills, input))
            return false;
    }
    return true;
}

static bool start_bucket(spilled_join *self) {
    uint64_t bytes[] = {spill_tree_get_bucket_bytes(self->spills, 0),
                        spill_tree_get_bucket_bytes(self->spills, 1)};
    uint32_t build_input = bytes[0] < bytes[1] ? 0 : 1;
    if (bytes[build_input] == 0 && !self->rules.keeps_unmatched[1 - build_input])
        return true;
    join_pass pass = {self->rules, build_input};
    if (!start_pass(self, pass))
        return false;
    if (!self->build_reader)
        return true;

    close_pass(self);
    bool partitioning_helped =
        bytes[build_input] < spill_tree_get_parent_bytes(self->spills, build_input);
    if (partitioning_helped && spill_tree_can_spill(self->spills))
        return repartition_bucket(self);
    self->needs_second_pass = self->rules.keeps_unmatched[1 - build_input];
    pass.rules.keeps_unmatched[1 - build_input] = false;
    return start_pass(self, pass);
}

static bool start_second_pass(spilled_join *self) {
    join_pass pass = {{.pads_unmatched = self->rules.pads_unmatched,
                       .inverts_match = self->rules.inverts_match,
                       .has_sequences = self->rules.has_sequences},
                      1 - self->pass.build_input};
    pass.rules.keeps_unmatched[pass.build_input] = true;
    self->needs_second_pass = false;
    return start_pass(self, pass);
}

/* Probes the table with the next batch, ends the probes, or closes the table. */
static bool advance_probe(spilled_join *self) {
    const batch *records;
    if (!self->probe_reader) {
        close_table(self);
    } else if (!kernel_next(self->probe_reader, &records)) {
        return false;
    } else if (records) {
        join_table_probe(self->table, records);
    } else {
        close_kernel(&self->probe_reader);
        join_table_end_probes(self->table);
    }
    return true;
}

static bool next(kernel *base, const batch **records) {
    spilled_join *self = (spilled_join *)base;
    bool ok = true, found = true;
    while (ok && found && !*records) {
        if (self->table) {
            *records = join_table_next(self->table);
            ok = *records || advance_probe(self);
        } else if (self->build_reader) {
            ok = build_next_chunk(self);
        } else if (self->needs_second_pass) {
            ok = start_second_pass(self);
        } else {
            ok = spill_tree_next_bucket(self->spills, &found) && (!found || start_bucket(self));
        }
    }
    return ok;
}

static void destroy(kernel *base) {
    spilled_join *self = (spilled_join *)base;
    close_pass(self);
    free(self);
}

kernel *spilled_join_create(join_rules rules, spill_tree *spills, size_t budget) {
    static const kernel_methods methods = {.next = next, .destroy = destroy};
    spilled_join *self = NEW(spilled_join);
    self->base.methods = &methods;
    self->rules = rules;
    self->spills = spills;
    self->budget = budget;
    return &self->base;
}
