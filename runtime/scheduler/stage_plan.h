/* The plan that a worker needs to run a stage's tasks, and its serialisation.
 *
 * The plan holds only the RDDs of that stage. A shuffle input is reduced to the location of each
 * map output, and a fully cached RDD has no dependencies. */
#pragma once

#include "base/ffi.h"
#include "lineage/lineage.h"

typedef struct stage_plan {
    uint32_t id;
    uint32_t node_count; /* in a decoded plan */
    rdd *root;
    shuffle *output;     /* written by a map stage; nullptr in a result stage */
    lineage_plan action; /* of a result stage */
} stage_plan;

void stage_plan_encode(const stage_plan *plan, byte_buffer *bytes);

/* `bytes` must come from stage_plan_encode in the same build; they are not validated. */
stage_plan *stage_plan_decode(const char *bytes, size_t size);

/* Frees a decoded plan. */
void stage_plan_destroy(stage_plan *plan);
