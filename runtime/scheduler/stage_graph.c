/* Builds the stages of a run, and plans them from the result stage backwards. */
#include "scheduler/stage_graph.h"

#include "base/memory.h"
#include "scheduler/block_store.h"

#include <stdlib.h>

void stage_list_add(stage_list *list, stage *item) {
    list->items = memory_reserve(list->items, &list->capacity, list->count + 1, sizeof(stage *));
    list->items[list->count++] = item;
}

stage_partition *stage_get_partitions(stage *self) {
    if (!self->partitions)
        self->partitions =
            memory_allocate_zeroed(self->root->partition_count, sizeof *self->partitions);
    return self->partitions;
}

void stage_graph_build(stage_graph *graph, rdd *target, const uint32_t *partitions,
                       uint32_t count) {
    *graph = (stage_graph){.count = 1};
    lineage_find_ancestors(lineage_retain(target), &graph->ancestors);
    for (size_t i = 0; i < graph->ancestors.count; i++)
        graph->count += graph->ancestors.items[i]->type == LINEAGE_SHUFFLE;

    stage *next = graph->stages = memory_allocate_zeroed(graph->count, sizeof *graph->stages);
    for (size_t i = 0; i < graph->ancestors.count; i++) {
        if (graph->ancestors.items[i]->type != LINEAGE_SHUFFLE)
            continue;
        shuffle *output = (shuffle *)graph->ancestors.items[i];
        *next++ = (stage){.id = output->id, .root = output->source, .output = output};
    }
    *next = (stage){.id = rdd_result_stage_id(target), .root = target};
    for (uint32_t i = 0; i < (partitions ? count : target->partition_count); i++)
        stage_get_partitions(next)[partitions ? partitions[i] : i].status = PARTITION_WAITING;
}

static void find_waiting_partitions(stage *self, span_list *waiting) {
    stage_partition *partitions = stage_get_partitions(self);
    waiting->count = 0;
    for (uint32_t p = 0; p < self->root->partition_count; p++) {
        if (self->output && partitions[p].status != PARTITION_RUNNING)
            partitions[p].status =
                shuffle_has_output(self->output, p) ? PARTITION_IDLE : PARTITION_WAITING;
        if (partitions[p].status == PARTITION_WAITING) {
            span_list_add(waiting, (partition_span){p, 1});
            self->waiting_count++;
        }
    }
}

static void link_parents(stage_graph *graph, stage *child) {
    uint64_t visit = lineage_next_timestamp();
    for (size_t i = 0; i < graph->dependencies.shuffles.count; i++) {
        shuffle *input = (shuffle *)graph->dependencies.shuffles.items[i];
        if (input->object.visit == visit)
            continue;
        input->object.visit = visit;
        stage *parent = &graph->stages[input->position];
        stage_list_add(&child->parents, parent);
        if (!shuffle_is_complete(input)) {
            parent->needed = true;
            stage_list_add(&parent->blocked_children, child);
            child->incomplete_parent_count++;
        }
    }
}

/* A running partition does not make its parent stages needed: either it has already read its input,
 * or it will fail and be replanned. */
void stage_graph_plan(stage_graph *graph) {
    for (size_t i = 0; i < graph->count; i++) {
        stage *current = &graph->stages[i];
        current->needed = !current->output;
        current->waiting_count = current->incomplete_parent_count = 0;
        current->nodes.count = current->parents.count = current->blocked_children.count = 0;
        if (current->output)
            current->output->position = (uint32_t)i;
    }
    span_list waiting = {};
    for (size_t i = graph->count; i-- > 0;) {
        stage *current = &graph->stages[i];
        if (current->needed)
            find_waiting_partitions(current, &waiting);
        if (current->waiting_count > 0 || current->running_count > 0)
            lineage_find_narrow_ancestors(current->root, rdd_is_fully_cached, &current->nodes);
        if (current->waiting_count > 0) {
            partition_dependencies_find(&graph->dependencies, &current->nodes, waiting.items,
                                        waiting.count);
            link_parents(graph, current);
        }
    }
    free(waiting.items);
}

void stage_graph_free(stage_graph *graph) {
    lineage_release(stage_graph_result(graph)->root);
    for (size_t i = 0; i < graph->count; i++) {
        stage *current = &graph->stages[i];
        free(current->partitions);
        free(current->parents.items);
        free(current->blocked_children.items);
        free(current->pinned);
        free(current->queues);
        lineage_list_free(&current->nodes);
        byte_buffer_free(&current->plan);
    }
    free(graph->stages);
    lineage_list_free(&graph->ancestors);
    partition_dependencies_free(&graph->dependencies);
    *graph = (stage_graph){};
}
