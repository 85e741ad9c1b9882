/* Shuffle nodes of the lineage graph. */
#include "lineage/ref_counted.h"

#include <stdlib.h>

shuffle *shuffle_create(const shuffle *fields) {
    shuffle *self = lineage_object_create(LINEAGE_SHUFFLE, sizeof *self);
    self->id = lineage_new_stage_id();
    self->object.key = -(int64_t)self->id;
    self->reducer_count = fields->reducer_count;
    self->aggregator = fields->aggregator;
    self->map_side_combine = fields->map_side_combine;
    self->key_ordering = fields->key_ordering;
    self->partitioner = lineage_retain(fields->partitioner);
    lineage_plan_assign(&self->plan, &fields->plan);
    shuffle_set_source(self, fields->source);
    return self;
}

void shuffle_set_source(shuffle *self, rdd *source) {
    rdd *previous = self->source;
    self->source = lineage_retain(source);
    self->map_count = source ? source->partition_count : 0;
    lineage_discard_blocks(&self->stored);
    lineage_release(previous);
}

void shuffle_clear(shuffle *self) {
    shuffle_set_source(self, nullptr);
    lineage_release(self->partitioner);
    lineage_plan_assign(&self->plan, nullptr);
    free(self->outputs);
}
