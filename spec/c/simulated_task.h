/* The simulation's data model: the value that a worker computes, and the expected value. */
#pragma once

#include "scheduler_simulation.h"

constexpr int TASK_MAX_BLOCKS = GENERATED_MAX_NODES * GENERATED_MAX_PARTITIONS;

typedef struct simulated_outcome {
    uint64_t value;
    uint64_t lost; /* the first block that was missing or damaged */
    bool missing;
    uint32_t computed_count;
    const cache_use *computed[TASK_MAX_BLOCKS];
    partition_table values;
} simulated_outcome;

simulated_block *simulation_get_block(simulation *self, uint64_t id);

uint64_t simulated_task_mix(uint64_t a, uint64_t b);

/* Computes the partition at `index` of the worker's task, without writing blocks. */
void simulated_task_compute(simulation *self, const simulated_worker *worker, uint32_t index,
                            simulated_outcome *outcome);

/* Computes the expected value of `partition` from the lineage, without reading blocks. */
uint64_t simulated_task_compute_expected(simulation *self, const rdd *node, uint32_t partition,
                                         partition_table memoized);
