/* Each record becomes a key and one item. Within the budget, keys go to a key table and items to
 * each input's lists. Beyond the budget, all records go to a spill tree, and a bucket grouper
 * groups each bucket of the tree, or spills the bucket to the tree again.
 *
 * A spilled record is a key, an item and a sequence number. A bucket grouper prefixes each group
 * with its key's first sequence number, by which the top-level grouper sorts the groups. */
#include "operators/aggregate/grouper.h"

#include "base/error.h"
#include "base/memory.h"
#include "operators/aggregate/group_lists.h"
#include "operators/hash_table/key_table.h"
#include "operators/key/key.h"
#include "operators/partition/spill_tree.h"
#include "operators/sort/sequence_order.h"
#include "vector/gather.h"
#include "vector/packed_cell.h"

#include <stdlib.h>

typedef struct grouper {
    kernel base;
    size_t budget;
    bool is_unordered;
    bool is_bucket_grouper;
    spill_tree *spills; /* owned by the top-level grouper */
    bool finished;
    key_table *table; /* nullptr after spilling */

    byte_buffer item_slices; /* of the latest batch, if its records had several values */
    byte_arena item_bytes;

    byte_buffer first_sequences; /* a double per slot; at the top level, filled on spilling */
    uint64_t next_sequence;

    uint32_t next_slot;
    batch output;
    kernel *bucket_grouper;
    kernel *ordered_groups; /* at the top level, after spilling and kernel_finish */

    uint32_t input_count;
    group_lists inputs[];
} grouper;

static grouper *create_grouper(uint32_t input_count, size_t budget, spill_tree *spills);

/* Records as items */

static slice pack_values(byte_arena *bytes, const batch *records, uint32_t row) {
    const column *values = records->columns + 1;
    uint32_t count = batch_get_record_width(records, row) - 1;
    size_t size = 0;
    bool is_flat = true;
    for (uint32_t i = 0; i < count; i++) {
        size += packed_cell_size(&values[i], row);
        is_flat &= packed_cell_tag(&values[i], row) == PACKED_NUMBER;
    }
    char *item = arena_allocate(bytes, PACKED_HEADER_SIZE + size);
    char *end = item;
    if (count > 1)
        end = packed_write_header(item, is_flat ? PACKED_NUMBER_LIST : PACKED_LIST, count);
    for (uint32_t i = 0; i < count; i++) {
        if (is_flat && count > 1)
            end = packed_write_double(end, packed_cell_number(&values[i], row));
        else
            end = packed_write_cell(end, &values[i], row);
    }
    return (slice){item, (uint32_t)(end - item)};
}

static column convert_to_items(grouper *self, const batch *records) {
    if (records->width == 2 || self->is_bucket_grouper)
        return records->columns[1];
    slice *items = (slice *)byte_buffer_reserve(&self->item_slices, records->count * sizeof(slice));
    arena_clear(&self->item_bytes);
    for (uint32_t row = 0; row < records->count; row++)
        items[row] = pack_values(&self->item_bytes, records, row);
    return (column){.type = COLUMN_PACKED, .slices = items};
}

static bool check_no_nil(const column *keys, const column *items, uint32_t count) {
    for (uint32_t row = 0; items->type == COLUMN_PACKED && row < count; row++)
        if (packed_cell_tag(items, row) == PACKED_NIL)
            return key_set_error(ERROR_INPUT, "the value of the key ", keys, row,
                                 " is nil, which its group's list would lose: filter such records "
                                 "out, or use false or sinter.null for a missing value");
    return true;
}

/* Spilling */

static size_t estimate_memory(const grouper *self) {
    size_t total = key_table_bytes(self->table) + self->first_sequences.size;
    for (uint32_t input = 0; input < self->input_count; input++)
        total += group_lists_bytes(&self->inputs[input], key_table_count(self->table));
    return total;
}

static bool reject_oversized_group(const grouper *self, uint32_t slot) {
    column keys;
    key_table_get_keys(self->table, 0, &keys);
    return key_set_error(
        ERROR_MEMORY, "the group of the key ", &keys, slot,
        " is too large to hold in memory: use reduceByKey or aggregateByKey, which "
        "never hold a whole group, or raise --memory, which lets a group grow up to 1G");
}

static bool spill_input(grouper *self, uint32_t input) {
    group_lists *lists = &self->inputs[input];
    batch keys = {.count = key_table_count(self->table), .width = 1};
    key_table_get_keys(self->table, 0, &keys.columns[0]);
    batch sequences = {.count = keys.count,
                       .width = 1,
                       .columns = {{.type = COLUMN_NUMBERS,
                                    .numbers = (const double *)self->first_sequences.data}}};
    const batch *items = &lists->items.rows;
    kernel *writer = spill_tree_get_writer(self->spills, input);

    batch_gather gather = {};
    bool ok = true;
    for (uint32_t first = 0; ok && first < items->count; first += BATCH_ROWS) {
        batch chunk;
        batch_view_rows(&chunk, items, first, MIN_OF(items->count - first, (uint32_t)BATCH_ROWS));
        batch_gather_begin(&gather, chunk.count);
        const uint32_t *slots = group_lists_get_item_slots(lists) + first;
        batch_gather_columns(&gather, &keys, 0, slots);
        batch_gather_columns(&gather, &chunk, 0, key_get_identity_selection());
        batch_gather_columns(&gather, &sequences, 0, slots);
        ok = kernel_add(writer, 0, batch_gather_end(&gather));
    }
    batch_gather_free(&gather);
    group_lists_free(lists);
    return ok;
}

static void append_sequence(grouper *self, double sequence) {
    byte_buffer_append(&self->first_sequences, &sequence, sizeof sequence);
}

static bool spill_records(grouper *self, uint32_t input, const batch *records, column items) {
    kernel *writer = spill_tree_get_writer(self->spills, input);
    if (self->is_bucket_grouper)
        return kernel_add(writer, 0, records);
    double sequences[BATCH_ROWS];
    for (uint32_t row = 0; row < records->count; row++)
        sequences[row] = (double)self->next_sequence++;
    batch numbered = {
        .count = records->count,
        .width = 3,
        .columns = {records->columns[0], items, {.type = COLUMN_NUMBERS, .numbers = sequences}}};
    return kernel_add(writer, 0, &numbered);
}

static bool start_spilling(grouper *self) {
    if (key_table_count(self->table) == 1 || !spill_tree_can_spill(self->spills))
        return reject_oversized_group(self, 0);
    if (self->input_count + 2 > BATCH_COLUMNS)
        return error_set(
            ERROR_MEMORY,
            "a cogroup that exceeds its memory budget allows at most %d inputs: raise --memory",
            BATCH_COLUMNS - 2);
    while (!self->is_bucket_grouper && self->next_sequence < key_table_count(self->table))
        append_sequence(self, (double)self->next_sequence++);
    for (uint32_t input = 0; input < self->input_count; input++)
        if (!spill_input(self, input))
            return false;
    key_table_destroy(self->table);
    self->table = nullptr;
    byte_buffer_free(&self->first_sequences);
    return true;
}

/* Sets `bucket_grouper` to a finished grouper of the current bucket, unless the bucket spills. */
static bool group_current_bucket(grouper *self) {
    grouper *child = create_grouper(self->input_count, self->budget, self->spills);
    child->is_bucket_grouper = true;
    self->bucket_grouper = &child->base;
    for (uint32_t input = 0; input < self->input_count; input++)
        if (!spill_tree_transfer_bucket(self->spills, input, &child->base, input))
            return false;
    if (child->table)
        return kernel_finish(&child->base);
    kernel_destroy(&child->base);
    self->bucket_grouper = nullptr;
    return true;
}

static bool read_spilled_groups(grouper *self, const batch **records) {
    for (;;) {
        if (self->bucket_grouper && !kernel_next(self->bucket_grouper, records))
            return false;
        if (*records)
            return true;
        kernel_destroy(self->bucket_grouper);
        self->bucket_grouper = nullptr;
        bool found;
        if (!spill_tree_next_bucket(self->spills, &found))
            return false;
        if (!found)
            return true;
        if (!group_current_bucket(self))
            return false;
    }
}

/* A reader of a grouper's spilled groups, bucket by bucket. */
typedef struct bucket_reader {
    kernel base;
    grouper *owner;
} bucket_reader;

static bool read_next_groups(kernel *base, const batch **records) {
    return read_spilled_groups(((bucket_reader *)base)->owner, records);
}

static void destroy_bucket_reader(kernel *base) {
    free(base);
}

static kernel *create_bucket_reader(grouper *owner) {
    static const kernel_methods methods = {.next = read_next_groups,
                                           .destroy = destroy_bucket_reader};
    bucket_reader *reader = NEW(bucket_reader);
    *reader = (bucket_reader){.base.methods = &methods, .owner = owner};
    return &reader->base;
}

/* The kernel */

static bool add(kernel *base, uint32_t input, const batch *records) {
    grouper *self = (grouper *)base;
    if (!key_check_has_values(records))
        return false;
    const column *keys = &records->columns[0];
    column items = convert_to_items(self, records);
    if (!check_no_nil(keys, &items, records->count))
        return false;
    if (!self->table)
        return spill_records(self, input, records, items);
    const key_assignment *assigned = key_table_assign(self->table, keys, records->count);
    for (uint32_t i = 0; self->is_bucket_grouper && i < assigned->new_group_count; i++)
        append_sequence(self,
                        packed_cell_number(&records->columns[2], assigned->new_group_rows[i]));
    group_lists_add(&self->inputs[input], &items, assigned->slots, records->count);
    return estimate_memory(self) <= self->budget || start_spilling(self);
}

static bool finish(kernel *base) {
    grouper *self = (grouper *)base;
    for (uint32_t input = 0; input < self->input_count; input++) {
        uint32_t oversized_slot;
        if (!spill_tree_finish_input(self->spills, input))
            return false;
        if (self->table &&
            !group_lists_build(&self->inputs[input], key_table_count(self->table), &oversized_slot))
            return reject_oversized_group(self, oversized_slot);
    }
    if (!self->table)
        self->ordered_groups = sequence_order_create(create_bucket_reader(self),
                                                     !self->is_unordered, self->budget / 2);
    self->finished = true;
    return true;
}

static bool next(kernel *base, const batch **records) {
    grouper *self = (grouper *)base;
    if (!self->finished)
        return true;
    if (self->ordered_groups)
        return kernel_next(self->ordered_groups, records);
    batch *output = &self->output;
    output->count = MIN_OF(key_table_count(self->table) - self->next_slot, (uint32_t)BATCH_ROWS);
    if (output->count == 0)
        return true;
    output->width = 1 + self->input_count;
    key_table_get_keys(self->table, self->next_slot, &output->columns[0]);
    for (uint32_t input = 0; input < self->input_count; input++)
        output->columns[1 + input] =
            (column){.type = COLUMN_PACKED, .slices = self->inputs[input].lists + self->next_slot};
    if (self->is_bucket_grouper)
        sequence_insert_column(output, output, 0,
                               (const double *)self->first_sequences.data + self->next_slot);
    self->next_slot += output->count;
    *records = output;
    return true;
}

static void destroy(kernel *base) {
    grouper *self = (grouper *)base;
    kernel_destroy(self->ordered_groups);
    kernel_destroy(self->bucket_grouper);
    for (uint32_t input = 0; input < self->input_count; input++)
        group_lists_free(&self->inputs[input]);
    if (!self->is_bucket_grouper)
        spill_tree_destroy(self->spills);
    key_table_destroy(self->table);
    byte_buffer_free(&self->first_sequences);
    byte_buffer_free(&self->item_slices);
    arena_free(&self->item_bytes);
    free(self);
}

static grouper *create_grouper(uint32_t input_count, size_t budget, spill_tree *spills) {
    static const kernel_methods methods = {
        .add = add, .finish = finish, .next = next, .destroy = destroy};
    grouper *self = memory_allocate_zeroed(1, sizeof(grouper) + input_count * sizeof(group_lists));
    self->base.methods = &methods;
    self->budget = budget;
    self->spills = spills;
    self->table = key_table_create();
    self->input_count = input_count;
    return self;
}

kernel *grouper_create(uint32_t input_count, size_t memory_budget) {
    size_t budget = MIN_OF(memory_budget, MAX_OPERATOR_BUDGET);
    spill_tree *spills = spill_tree_create(input_count, input_count, budget);
    return &create_grouper(input_count, budget, spills)->base;
}

key_table *grouper_get_key_table(kernel *base) {
    return ((grouper *)base)->table;
}

void grouper_set_ordered(kernel *base, bool is_ordered) {
    ((grouper *)base)->is_unordered = !is_ordered;
}
