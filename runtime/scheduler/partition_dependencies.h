/* Finds the inputs of given partitions of a stage's last RDD, by following narrow dependencies.
 * Each path ends at a cached block, a shuffle or a source. */
#pragma once

#include "lineage/lineage.h"

typedef struct span_list {
    partition_span *items;
    size_t count;
    size_t capacity;
} span_list;

/* Appends `span`, merging it into the last span if it starts within or directly after that span. */
void span_list_add(span_list *list, partition_span span);

typedef struct persisted_partition {
    rdd *node;
    uint32_t partition;
} persisted_partition;

/* Zero-initialise before the first use. Reusable across calls to partition_dependencies_find. */
typedef struct partition_dependencies {
    lineage_list shuffles;          /* shuffles read; may contain duplicates */
    persisted_partition *persisted; /* read from the cache or computed */
    size_t persisted_count;
    size_t persisted_capacity;
    double bytes; /* input size; infinite if any input has an unknown size */

    span_list *required_spans; /* scratch: one list per node */
    size_t required_span_list_count;
} partition_dependencies;

/* `nodes` must come from lineage_find_narrow_ancestors, with fully cached RDDs as the boundary. */
void partition_dependencies_find(partition_dependencies *self, const lineage_list *nodes,
                                 const partition_span *spans, size_t span_count);

void partition_dependencies_free(partition_dependencies *self);
