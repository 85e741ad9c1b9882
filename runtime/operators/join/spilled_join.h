/* Joins two spilled inputs, bucket by bucket, within a memory budget. */
#pragma once

#include "operators/join/join_table.h"
#include "operators/partition/spill_tree.h"

/* Creates a reader of the join of inputs 0 and 1 of `spills`, which the reader borrows. */
NODISCARD kernel *spilled_join_create(join_rules rules, spill_tree *spills, size_t budget);
