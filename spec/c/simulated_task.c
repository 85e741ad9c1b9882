/* Computes simulated partition values, from blocks or directly from the lineage. */
#include "simulated_task.h"

#include "base/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

simulated_block *simulation_get_block(simulation *self, uint64_t id) {
    assert_true(id > self->first_block);
    size_t index = id - self->first_block;
    if (index >= self->block_count) {
        size_t old_count = self->block_count;
        RESERVE(self->blocks, self->block_count, index + 1);
        memset(self->blocks + old_count, 0, (self->block_count - old_count) * sizeof *self->blocks);
    }
    return &self->blocks[index];
}

uint64_t simulated_task_mix(uint64_t a, uint64_t b) {
    uint64_t mixed = (a ^ (a >> 29)) * 0x9E3779B97F4A7C15U + b;
    return mixed ? mixed : 1;
}

static uint64_t get_initial_value(const rdd *node, uint32_t partition) {
    return simulated_task_mix(node->id, partition);
}

static uint64_t mix_slice(uint64_t value, shuffle_slice input_slice) {
    return simulated_task_mix(simulated_task_mix(value, input_slice.reducers.first),
                              input_slice.reducers.count);
}

typedef struct computation {
    simulation *cluster;
    const cache_use *caches;
    uint32_t cache_count;
    simulated_outcome *outcome;
} computation;

static uint64_t read_block(const computation *self, uint64_t id) {
    const simulated_block *block = simulation_get_block(self->cluster, id);
    if ((!block->exists || block->damaged) && !self->outcome->lost)
        self->outcome->lost = id;
    self->outcome->missing |= !block->exists;
    return block->value;
}

static const cache_use *find_cache(const computation *self, const rdd *node, uint32_t partition) {
    for (uint32_t i = 0; i < self->cache_count; i++)
        if (self->caches[i].rdd_id == node->id && self->caches[i].partition == partition)
            return &self->caches[i];
    assert_int_equal(node->level, STORAGE_NONE);
    return nullptr;
}

static uint64_t compute_partition(const computation *self, const rdd *node, uint32_t partition) {
    uint64_t *memoized = &CELL(self->outcome->values, node->id, partition);
    if (*memoized)
        return *memoized;
    const cache_use *use = find_cache(self, node, partition);
    if (use && use->stored)
        return *memoized = read_block(self, use->block);

    uint64_t value = get_initial_value(node, partition);
    for (uint32_t i = 0; i < node->dependency_count; i++) {
        const dependency *edge = &node->dependencies[i];
        if (edge->shuffle) {
            shuffle_slice input_slice = rdd_shuffle_slice(node, i, partition);
            value = mix_slice(value, input_slice);
            for (uint32_t map = input_slice.maps.first;
                 map < input_slice.maps.first + input_slice.maps.count; map++)
                value =
                    simulated_task_mix(value, read_block(self, edge->shuffle->outputs[map].block));
        }
        partition_span span = rdd_get_parent_partitions(node, i, partition);
        for (uint32_t p = span.first; p < span.first + span.count; p++)
            value = simulated_task_mix(value, compute_partition(self, edge->parent, p));
    }
    if (use)
        self->outcome->computed[self->outcome->computed_count++] = use;
    return *memoized = value;
}

void simulated_task_compute(simulation *self, const simulated_worker *worker, uint32_t index,
                            simulated_outcome *outcome) {
    const task_partition *running = &worker->task.partitions[index];
    outcome->lost = outcome->computed_count = 0;
    outcome->missing = false;
    memset(outcome->values, 0, sizeof outcome->values);
    computation state = {self, worker->task.caches + running->first_cache, running->cache_count,
                         outcome};
    outcome->value = compute_partition(&state, worker->plan->root, running->partition);
}

uint64_t simulated_task_compute_expected(simulation *self, const rdd *node, uint32_t partition,
                                         partition_table memoized) {
    if (CELL(memoized, node->id, partition))
        return CELL(memoized, node->id, partition);
    uint64_t value = get_initial_value(node, partition);
    for (uint32_t i = 0; i < node->dependency_count; i++) {
        const dependency *edge = &node->dependencies[i];
        partition_span span = rdd_get_parent_partitions(node, i, partition);
        if (edge->shuffle) {
            shuffle_slice input_slice = rdd_shuffle_slice(node, i, partition);
            value = mix_slice(value, input_slice);
            span = input_slice.maps;
        }
        for (uint32_t p = span.first; p < span.first + span.count; p++) {
            uint64_t input = simulated_task_compute_expected(self, edge->parent, p, memoized);
            if (edge->shuffle)
                input = simulated_task_mix(input, CELL(self->salts, edge->shuffle->id, p));
            value = simulated_task_mix(value, input);
        }
    }
    return CELL(memoized, node->id, partition) = value;
}
