/* Queries on the stored blocks of a shuffle or a persisted RDD. */
#pragma once

#include "base/ffi.h"
#include "lineage/lineage.h"

/* The stored size of the input of `reducer`, summed over the maps that have run. */
double shuffle_reducer_bytes(const shuffle *shuffle_node, uint32_t reducer);

/* The number of records written by the maps that have run. */
double shuffle_record_count(const shuffle *shuffle_node);

bool shuffle_is_complete(const shuffle *shuffle_node);
uint32_t rdd_cached_count(const rdd *node);
uint64_t rdd_cached_bytes(const rdd *node);
bool rdd_is_fully_cached(const rdd *node);
