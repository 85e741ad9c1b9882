/* Partitioner nodes of the lineage graph: creation, equality and the default choice. */
#include "lineage/ref_counted.h"

partitioner *partitioner_create(partitioner_kind kind, uint32_t partition_count,
                                const lineage_plan *plan, rdd *sampled) {
    partitioner *self = lineage_object_create(LINEAGE_PARTITIONER, sizeof *self);
    self->kind = kind;
    self->partition_count = partition_count;
    self->sampled = lineage_retain(sampled);
    lineage_plan_assign(&self->plan, plan);
    return self;
}

void partitioner_set_plan(partitioner *self, const lineage_plan *plan) {
    lineage_plan_assign(&self->plan, plan);
    rdd *sampled = self->sampled;
    self->sampled = nullptr;
    lineage_release(sampled);
}

void partitioner_clear(partitioner *self) {
    partitioner_set_plan(self, nullptr);
}

bool partitioner_equals(const partitioner *a, const partitioner *b) {
    if (!a || !b)
        return false;
    return a == b || (a->kind == PARTITIONER_HASH && b->kind == PARTITIONER_HASH &&
                      a->partition_count == b->partition_count);
}

partitioner *partitioner_choose_default(rdd *const *inputs, uint32_t count) {
    partitioner *largest = nullptr;
    uint32_t max_partition_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        partitioner *candidate = inputs[i]->partitioner;
        if (candidate && (!largest || candidate->partition_count > largest->partition_count))
            largest = candidate;
        max_partition_count = MAX_OF(max_partition_count, inputs[i]->partition_count);
    }
    if (largest && (uint64_t)largest->partition_count * 10 > max_partition_count)
        return lineage_retain(largest);
    return partitioner_create(PARTITIONER_HASH, max_partition_count, nullptr, nullptr);
}
