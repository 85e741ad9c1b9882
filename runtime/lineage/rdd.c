/* RDD nodes of the lineage graph, and the mapping from a partition to its inputs. */
#include "lineage/ref_counted.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static void *copy_unless_null(const void *source, size_t size) {
    return source ? memory_duplicate(source, size) : nullptr;
}

static const char *copy_string(const char *string) {
    return string ? memory_duplicate(string, strlen(string) + 1) : nullptr;
}

rdd *rdd_create(const rdd *fields) {
    static uint32_t last_id;

    rdd *self = lineage_object_create(LINEAGE_RDD, sizeof *self);
    self->id = fields->id ? fields->id : ++last_id;
    self->object.key = fields->id ? 0 : self->id;
    self->partition_count = fields->partition_count;
    self->operator_name = copy_string(fields->operator_name ? fields->operator_name : "");
    self->call_site = copy_string(fields->call_site ? fields->call_site : "");
    self->name = copy_string(fields->name);
    self->adaptation = copy_string(fields->adaptation);
    self->partitioner = lineage_retain(fields->partitioner);
    self->level = fields->level;
    self->pending = fields->pending;
    self->size_hint = fields->size_hint;
    rdd_set_plan(self, &fields->plan);
    rdd_set_dependencies(self, fields->dependencies, fields->dependency_count);
    return self;
}

void rdd_clear(rdd *self) {
    rdd_set_dependencies(self, nullptr, 0);
    rdd_set_plan(self, nullptr);
    lineage_release(self->partitioner);
    lineage_discard_blocks(&self->stored);
    free((char *)self->operator_name);
    free((char *)self->call_site);
    free((char *)self->adaptation);
    free((char *)self->name);
}

void rdd_set_name(rdd *self, const char *name) {
    const char *copy = copy_string(name);
    free((char *)self->name);
    self->name = copy;
}

void rdd_set_pending(rdd *self, uint32_t flags) {
    self->pending = flags;
}

void rdd_set_level(rdd *self, storage_level level) {
    if (level != self->level)
        lineage_discard_blocks(&self->stored);
    self->level = level;
}

void rdd_set_plan(rdd *self, const lineage_plan *plan) {
    lineage_plan_assign(&self->plan, plan);
}

void rdd_set_dependencies(rdd *self, const dependency *dependencies, uint32_t count) {
    size_t partitions = self->partition_count;
    dependency *copies = count ? memory_duplicate(dependencies, count * sizeof *copies) : nullptr;
    for (uint32_t i = 0; i < count; i++) {
        dependency *copy = &copies[i];
        lineage_retain(copy->parent);
        lineage_retain(copy->shuffle);
        copy->partitions = copy_unless_null(copy->partitions, partitions * sizeof(uint32_t));
        copy->slices = copy_unless_null(copy->slices, partitions * sizeof(shuffle_slice));
    }
    for (uint32_t i = 0; i < self->dependency_count; i++) {
        dependency *old = &self->dependencies[i];
        lineage_release(old->parent);
        lineage_release(old->shuffle);
        free((void *)old->partitions);
        free((void *)old->slices);
    }
    free(self->dependencies);
    self->dependencies = copies;
    self->dependency_count = count;
}

uint32_t rdd_result_stage_id(rdd *self) {
    if (self->result_stage_id == 0)
        self->result_stage_id = lineage_new_stage_id();
    return self->result_stage_id;
}

static partition_span split_evenly(uint64_t total, uint64_t index, uint64_t span_count) {
    uint64_t first = index * total / span_count;
    uint64_t end = (index + 1) * total / span_count;
    return (partition_span){(uint32_t)first, (uint32_t)(end - first)};
}

partition_span rdd_get_parent_partitions(const rdd *self, uint32_t index, uint32_t partition) {
    const dependency *edge = &self->dependencies[index];
    switch (edge->kind) {
    case DEPENDENCY_ONE_TO_ONE:
        return (partition_span){partition, 1};
    case DEPENDENCY_RANGE:
        if (partition >= edge->offset && partition - edge->offset < edge->parent->partition_count)
            return (partition_span){partition - edge->offset, 1};
        break;
    case DEPENDENCY_COALESCE:
        return split_evenly(edge->parent->partition_count, partition, self->partition_count);
    case DEPENDENCY_CARTESIAN:
        return (partition_span){partition / edge->stride % edge->parent->partition_count, 1};
    case DEPENDENCY_ALL:
        return (partition_span){0, edge->parent->partition_count};
    case DEPENDENCY_SUBSET:
        return (partition_span){edge->partitions[partition], 1};
    case DEPENDENCY_WINDOW:
        if (partition >= edge->offset && partition - edge->offset < edge->stride)
            return (partition_span){partition, 1};
        break;
    case DEPENDENCY_SHUFFLE:
        break;
    }
    return (partition_span){0, 0};
}

shuffle_slice rdd_shuffle_slice(const rdd *self, uint32_t index, uint32_t partition) {
    const dependency *edge = &self->dependencies[index];
    if (edge->slices)
        return edge->slices[partition];
    return (shuffle_slice){.reducers = {partition, 1}, .maps = {0, edge->shuffle->map_count}};
}
