#include "vector/batch_coalescer.h"

#include "base/memory.h"
#include "base/switches.h"
#include "vector/batch_buffer.h"

#include <stdlib.h>

/* Below SMALL_BATCH_ROWS in batch_loops.lua, so that a loop cached from a small partition can
 * process the concatenated batch. */
constexpr int MAX_COALESCED_ROWS = 60;
constexpr int MAX_SMALL_BATCH_BYTES = 4096;

typedef struct coalescer {
    kernel base;
    kernel *source;
    batch_buffer coalesced;
    const batch *pending; /* read from `source`, but not yet returned or appended */
} coalescer;

static bool is_small(const batch *records) {
    size_t bytes = 0;
    for (uint32_t index = 0; index < records->width; index++) {
        const column *values = &records->columns[index];
        for (uint32_t row = 0; values->type != COLUMN_NUMBERS && row < records->count; row++)
            bytes += values->slices[row].size;
    }
    return bytes <= MAX_SMALL_BATCH_BYTES;
}

static bool can_coalesce(const batch *coalesced, const batch *records) {
    if (coalesced->count + records->count > MAX_COALESCED_ROWS || records->ragged)
        return false;
    if (coalesced->count > 0 && coalesced->width != records->width)
        return false;
    for (uint32_t index = 0; index < coalesced->width; index++)
        if (coalesced->columns[index].type != records->columns[index].type)
            return false;
    return is_small(records);
}

static bool produce_batch(kernel *base, const batch **records) {
    coalescer *self = (coalescer *)base;
    const batch *coalesced = &self->coalesced.rows;
    batch_buffer_clear(&self->coalesced);
    if (!self->pending && !kernel_next(self->source, &self->pending))
        return false;
    while (self->pending && can_coalesce(coalesced, self->pending)) {
        switch_record_use("coalescing");
        batch_buffer_append(&self->coalesced, self->pending);
        if (!kernel_next(self->source, &self->pending))
            return false;
    }
    *records = coalesced->count > 0 ? coalesced : self->pending;
    if (coalesced->count == 0)
        self->pending = nullptr;
    return true;
}

static void destroy_coalescer(kernel *base) {
    coalescer *self = (coalescer *)base;
    kernel_destroy(self->source);
    batch_buffer_free(&self->coalesced);
    free(self);
}

kernel *batch_coalescer_create(kernel *source) {
    static const kernel_methods methods = {.next = produce_batch, .destroy = destroy_coalescer};
    coalescer *self = NEW(coalescer);
    self->base.methods = &methods;
    self->source = source;
    return &self->base;
}
