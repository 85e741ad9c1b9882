#include "operators/sort/sequence_order.h"

#include "base/memory.h"
#include "operators/kernel_transfer.h"
#include "operators/sort/sorter.h"

#include <stdlib.h>

typedef struct sequence_order {
    kernel base;
    kernel *source; /* nullptr after it is consumed */
    kernel *sorter; /* nullptr if the order is not restored */
    batch output;
} sequence_order;

void sequence_insert_column(batch *out, const batch *records, uint32_t index,
                            const double *sequences) {
    *out = *records;
    for (uint32_t i = out->width++; i > index; i--)
        out->columns[i] = out->columns[i - 1];
    out->columns[index] = (column){.type = COLUMN_NUMBERS, .numbers = sequences};
}

void sequence_remove_column(batch *out, const batch *records, uint32_t index) {
    *out = *records;
    out->width--;
    for (uint32_t i = index; i < out->width; i++)
        out->columns[i] = out->columns[i + 1];
}

static bool next(kernel *base, const batch **records) {
    sequence_order *self = (sequence_order *)base;
    if (self->source && self->sorter) {
        if (!kernel_transfer(self->source, self->sorter, 0))
            return false;
        kernel_destroy(self->source);
        self->source = nullptr;
        if (!kernel_finish(self->sorter))
            return false;
    }
    if (!kernel_next(self->sorter ? self->sorter : self->source, records))
        return false;
    if (*records) {
        sequence_remove_column(&self->output, *records, 0);
        *records = &self->output;
    }
    return true;
}

static void destroy(kernel *base) {
    sequence_order *self = (sequence_order *)base;
    kernel_destroy(self->source);
    kernel_destroy(self->sorter);
    free(self);
}

kernel *sequence_order_create(kernel *source, bool is_ordered, size_t memory_budget) {
    static const kernel_methods methods = {.next = next, .destroy = destroy};
    sequence_order *self = NEW(sequence_order);
    self->base.methods = &methods;
    self->source = source;
    self->sorter = is_ordered ? sorter_create(false, -1, memory_budget) : nullptr;
    return &self->base;
}
