#include "storage/partition_function.h"

#include "base/error.h"
#include "base/memory.h"
#include "variant/packed.h"

#include <stdlib.h>
#include <string.h>

static void free_function(partition_function *self) {
    free(self);
}

typedef struct round_robin {
    partition_function base;
    uint32_t next;
} round_robin;

static bool assign_round_robin(partition_function *base, const batch *records,
                               uint32_t bucket_count, uint32_t *buckets) {
    round_robin *self = (round_robin *)base;
    uint32_t next = self->next % bucket_count;
    for (uint32_t row = 0; row < records->count; row++) {
        buckets[row] = next;
        next = next + 1 == bucket_count ? 0 : next + 1;
    }
    self->next = next;
    return true;
}

partition_function *partition_function_create_round_robin(uint32_t start) {
    round_robin *self = NEW(round_robin);
    *self = (round_robin){{.assign_buckets = assign_round_robin, .destroy = free_function}, start};
    return &self->base;
}

/* Returns -1 if the cell is not a number. */
static double get_cell_number(const column *values, uint32_t row) {
    double number = -1;
    if (values->type == COLUMN_NUMBERS)
        number = values->numbers[row];
    else if (values->type == COLUMN_PACKED && values->slices[row].data[0] == PACKED_NUMBER)
        memcpy(&number, values->slices[row].data + 1, sizeof number);
    return number;
}

static bool assign_by_first_column(partition_function *self, const batch *records,
                                   uint32_t bucket_count, uint32_t *buckets) {
    (void)self;
    for (uint32_t row = 0; row < records->count; row++) {
        double number = get_cell_number(&records->columns[0], row);
        if (!(number >= 0 && number < bucket_count) || (uint32_t)number != number)
            return error_set(ERROR_INPUT,
                             "a partition function must return a whole number from 1 to %u",
                             bucket_count);
        buckets[row] = (uint32_t)number;
    }
    return true;
}

partition_function *partition_function_create_first_column() {
    partition_function *self = NEW(partition_function);
    *self = (partition_function){.assign_buckets = assign_by_first_column,
                                 .destroy = free_function,
                                 .dropped_column_count = 1};
    return self;
}

bool partition_function_assign_buckets(partition_function *self, const batch *records,
                                       uint32_t bucket_count, uint32_t *buckets) {
    return self->assign_buckets(self, records, bucket_count, buckets);
}

void partition_function_destroy(partition_function *self) {
    if (self)
        self->destroy(self);
}
