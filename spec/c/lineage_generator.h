/* Generates small lineages for tests. The generator owns every returned RDD until
 * release_generated_nodes. */
#pragma once

#include "lineage/lineage.h"

constexpr int GENERATED_MAX_NODES = 32;
constexpr int GENERATED_MAX_PARTITIONS = 16;

rdd *generate_node(uint32_t partitions, const dependency *dependencies, uint32_t count);
rdd *generate_source(uint32_t partitions);
rdd *generate_map(rdd *parent);
rdd *generate_cached_map(rdd *parent, storage_level level);
rdd *generate_shuffle(rdd *parent, uint32_t reducers);
rdd *generate_union(rdd *first, rdd *second);

/* Adds a node of a random kind, whose parents are previously generated nodes. */
rdd *generate_random_node(uint64_t *seed);

/* Returns a random generated node, biased towards the most recent. */
rdd *choose_generated_node(uint64_t *seed);

void release_generated_nodes();
