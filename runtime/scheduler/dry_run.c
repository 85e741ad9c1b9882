/* The planner reads block sets through the lineage. To simulate a loss, each affected set is
 * replaced with a modified copy during planning, and restored afterwards. */
#include "scheduler/dry_run.h"

#include "base/memory.h"
#include "scheduler/block_store.h"
#include "scheduler/stage_graph.h"

#include <stdlib.h>

typedef struct swapped_sets {
    block_set **originals;
    size_t count;
} swapped_sets;

static void hide_block(swapped_sets *swapped, block_set **owner, uint32_t partition) {
    block_set *set = *owner;
    if (!set || !set->blocks[partition].id)
        return;
    if (swapped->count == 0 || swapped->originals[swapped->count - 1]->owner != owner) {
        swapped->originals[swapped->count++] = set;
        set = *owner = memory_duplicate(set, sizeof *set + set->count * sizeof(stored_block));
    }
    set->blocks[partition].id = 0;
    set->present_count--;
}

static swapped_sets simulate_loss(const stage_graph *graph, simulated_loss loss, uint32_t worker) {
    swapped_sets swapped = {memory_allocate_zeroed(graph->ancestors.count, sizeof(block_set *)), 0};
    for (size_t i = 0; i < graph->ancestors.count; i++) {
        bool is_stale;
        block_set **owner = block_set_check_stale(graph->ancestors.items[i], &is_stale);
        for (uint32_t p = 0; *owner && (is_stale || loss == LOSS_WORKER) && p < (*owner)->count;
             p++)
            if (is_stale || (*owner)->blocks[p].worker == worker)
                hide_block(&swapped, owner, p);
    }
    stage *result = stage_graph_result(graph);
    for (uint32_t p = 0; loss == LOSS_TARGET && p < result->root->partition_count; p++)
        if (stage_get_partitions(result)[p].status == PARTITION_WAITING)
            hide_block(&swapped, &result->root->stored, p);
    return swapped;
}

static void restore_sets(swapped_sets *swapped) {
    for (size_t i = 0; i < swapped->count; i++) {
        block_set *original = swapped->originals[i];
        free(*original->owner);
        *original->owner = original;
    }
    free(swapped->originals);
}

/* Whether `partition` would compute a cache block. Raises `*seconds` to the longest previous
 * duration of such a block. */
static bool fills_cache(stage_graph *graph, const stage *result, uint32_t partition,
                        double *seconds) {
    bool fills = false;
    partition_dependencies_find(&graph->dependencies, &result->nodes,
                                &(partition_span){partition, 1}, 1);
    for (size_t i = 0; i < graph->dependencies.persisted_count; i++) {
        persisted_partition persisted = graph->dependencies.persisted[i];
        if (rdd_cached_block(persisted.node, persisted.partition))
            continue;
        fills = true;
        if (persisted.node->stored)
            *seconds =
                MAX_OF(*seconds, persisted.node->stored->blocks[persisted.partition].seconds);
    }
    return fills;
}

static dry_run_stage describe_stage(stage_graph *graph, const stage *planned, simulated_loss loss) {
    dry_run_stage description = {
        .id = planned->id,
        .root = planned->root,
        .output = planned->output,
        .partitions = memory_allocate_zeroed(planned->waiting_count, sizeof(uint32_t)),
        .reader_count = (uint32_t)planned->blocked_children.count};
    for (uint32_t p = 0; planned->waiting_count > 0 && p < planned->root->partition_count; p++) {
        if (planned->partitions[p].status != PARTITION_WAITING)
            continue;
        double seconds = 0;
        if (planned->output) {
            seconds = planned->output->stored ? planned->output->stored->blocks[p].seconds : 0;
        } else if (loss != LOSS_NONE) {
            if (!fills_cache(graph, planned, p, &seconds) && loss == LOSS_WORKER)
                continue;
        }
        description.partitions[description.partition_count++] = p;
        description.seconds += seconds;
    }
    return description;
}

dry_run *dry_run_create(rdd *target, const uint32_t *partitions, uint32_t count,
                        simulated_loss loss, uint32_t worker) {
    stage_graph graph;
    stage_graph_build(&graph, target, partitions, count);
    swapped_sets swapped = simulate_loss(&graph, loss, worker);
    stage_graph_plan(&graph);

    dry_run *self = NEW(dry_run);
    self->target = lineage_retain(target);
    self->count = graph.count;
    self->stages = memory_allocate_zeroed(graph.count, sizeof *self->stages);
    for (size_t i = 0; i < graph.count; i++)
        self->stages[i] = describe_stage(&graph, &graph.stages[i], loss);
    restore_sets(&swapped);
    stage_graph_free(&graph);
    return self;
}

void dry_run_destroy(dry_run *self) {
    for (size_t i = 0; i < self->count; i++)
        free(self->stages[i].partitions);
    free(self->stages);
    lineage_release(self->target);
    free(self);
}
