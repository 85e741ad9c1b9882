/* A counting sort that writes directly into the lists: measure each list, allocate the lists
 * contiguously, then copy each item to its list's cursor. */
#include "operators/aggregate/group_lists.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "vector/packed_cell.h"

#include <stdlib.h>

constexpr int PREFETCH_DISTANCE = 24;

typedef struct list_plan {
    union {
        size_t size;  /* while measuring: the packed size of the items */
        char *cursor; /* while filling: the address of the next item */
    };
    uint32_t count;
    bool has_non_number;
} list_plan;

void group_lists_add(group_lists *self, const column *items, const uint32_t *slots,
                     uint32_t count) {
    batch_buffer_append(&self->items, &(batch){.count = count, .width = 1, .columns = {*items}});
    byte_buffer_append(&self->item_slots, slots, count * sizeof *slots);
}

size_t group_lists_bytes(const group_lists *self, uint32_t slot_count) {
    return 2 * batch_buffer_bytes(&self->items) + self->item_slots.size +
           slot_count * (sizeof(list_plan) + sizeof(slice) + PACKED_HEADER_SIZE);
}

static void measure_lists(list_plan *plans, const column *items, const uint32_t *slots,
                          size_t count) {
    if (items->type == COLUMN_NUMBERS) {
        for (size_t row = 0; row < count; row++)
            plans[slots[row]].count++;
        return;
    }
    for (uint32_t row = 0; row < count; row++) {
        list_plan *plan = &plans[slots[row]];
        plan->count++;
        plan->size += packed_cell_size(items, row);
        plan->has_non_number |= packed_cell_tag(items, row) != PACKED_NUMBER;
    }
}

static size_t get_list_size(const list_plan *plan) {
    return PACKED_HEADER_SIZE + (plan->has_non_number ? plan->size : plan->count * sizeof(double));
}

static bool allocate_lists(group_lists *self, list_plan *plans, uint32_t slot_count,
                           uint32_t *oversized_slot) {
    size_t total = 0;
    for (uint32_t slot = 0; slot < slot_count; slot++) {
        if (get_list_size(&plans[slot]) > PACKED_MAX_SIZE) {
            *oversized_slot = slot;
            return false;
        }
        total += get_list_size(&plans[slot]);
    }
    self->lists = memory_allocate(slot_count * sizeof(slice));
    char *list = self->list_bytes = memory_allocate_random_access(total + BYTES_PADDING);
    for (uint32_t slot = 0; slot < slot_count; slot++) {
        list_plan *plan = &plans[slot];
        bool is_flat = plan->count > 0 && !plan->has_non_number;
        self->lists[slot] = (slice){list, (uint32_t)get_list_size(plan)};
        plan->cursor =
            packed_write_header(list, is_flat ? PACKED_NUMBER_LIST : PACKED_LIST, plan->count);
        list += self->lists[slot].size;
    }
    return true;
}

static inline void prefetch_ahead(const list_plan *plans, const uint32_t *slots,
                                  size_t remaining_count) {
    if (remaining_count > 2 * (size_t)PREFETCH_DISTANCE) {
        cpu_prefetch(&plans[slots[2 * (size_t)PREFETCH_DISTANCE]]);
        cpu_prefetch(plans[slots[PREFETCH_DISTANCE]].cursor);
    }
}

static void fill_numbers(list_plan *plans, const double *numbers, const uint32_t *slots,
                         size_t count) {
    for (size_t row = 0; row < count; row++) {
        prefetch_ahead(plans, slots + row, count - row);
        list_plan *plan = &plans[slots[row]];
        plan->cursor = packed_write_double(plan->cursor, numbers[row]);
    }
}

static void fill_values(list_plan *plans, const column *items, const uint32_t *slots,
                        size_t count) {
    for (uint32_t row = 0; row < count; row++) {
        prefetch_ahead(plans, slots + row, count - row);
        list_plan *plan = &plans[slots[row]];
        plan->cursor = plan->has_non_number
                           ? packed_write_cell(plan->cursor, items, row)
                           : packed_write_double(plan->cursor, packed_cell_number(items, row));
    }
}

static void free_items(group_lists *self) {
    batch_buffer_free(&self->items);
    byte_buffer_free(&self->item_slots);
}

bool group_lists_build(group_lists *self, uint32_t slot_count, uint32_t *oversized_slot) {
    const column *items = &self->items.rows.columns[0];
    const uint32_t *slots = group_lists_get_item_slots(self);
    uint32_t count = self->items.rows.count;
    list_plan *plans = memory_allocate_random_access(slot_count * sizeof *plans);
    memset(plans, 0, slot_count * sizeof *plans);
    measure_lists(plans, items, slots, count);
    bool fits = allocate_lists(self, plans, slot_count, oversized_slot);
    if (fits && items->type == COLUMN_NUMBERS)
        fill_numbers(plans, items->numbers, slots, count);
    else if (fits)
        fill_values(plans, items, slots, count);
    free(plans);
    free_items(self);
    return fits;
}

void group_lists_free(group_lists *self) {
    free_items(self);
    free(self->lists);
    free(self->list_bytes);
    self->lists = nullptr;
    self->list_bytes = nullptr;
}
