/* Collects items by slot, and builds one packed list for each slot. */
#pragma once

#include "vector/batch_buffer.h"

/* Zero-initialized means empty. */
typedef struct group_lists {
    batch_buffer items;     /* one column, in order of arrival */
    byte_buffer item_slots; /* a uint32_t for each item */

    slice *lists; /* by slot, after group_lists_build */
    char *list_bytes;
} group_lists;

void group_lists_add(group_lists *self, const column *items, const uint32_t *slots, uint32_t count);

static inline const uint32_t *group_lists_get_item_slots(const group_lists *self) {
    return (const uint32_t *)self->item_slots.data;
}

/* The peak memory of group_lists_build. */
size_t group_lists_bytes(const group_lists *self, uint32_t slot_count);

/* Replaces the items with `lists`. Returns false, and sets `*oversized_slot`, if a list would
 * exceed PACKED_MAX_SIZE. */
NODISCARD bool group_lists_build(group_lists *self, uint32_t slot_count, uint32_t *oversized_slot);

/* Leaves `self` empty and reusable. */
void group_lists_free(group_lists *self);
