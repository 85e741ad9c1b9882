/* Nodes are visited children first, so all required partitions of a node are known before its
 * visit, and each node of a diamond is visited once. */
#include "scheduler/partition_dependencies.h"

#include "base/memory.h"
#include "scheduler/block_store.h"

#include <math.h>
#include <stdlib.h>

static uint32_t span_end(partition_span span) {
    return span.first + span.count;
}

void span_list_add(span_list *list, partition_span span) {
    if (span.count == 0)
        return;
    partition_span *last = list->count > 0 ? &list->items[list->count - 1] : nullptr;
    if (last && last->first <= span.first && span.first <= span_end(*last)) {
        last->count = MAX_OF(span_end(*last), span_end(span)) - last->first;
        return;
    }
    RESERVE(list->items, list->capacity, list->count + 1);
    list->items[list->count++] = span;
}

static int compare_spans(const void *left, const void *right) {
    const partition_span *a = left;
    const partition_span *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

static void merge_overlaps(span_list *list) {
    size_t count = list->count;
    if (count < 2)
        return;
    qsort(list->items, count, sizeof *list->items, compare_spans);
    list->count = 0;
    for (size_t i = 0; i < count; i++)
        span_list_add(list, list->items[i]);
}

static double estimate_slice_bytes(const shuffle *shuffle_node, shuffle_slice input_slice) {
    if (shuffle_node->map_count == 0)
        return 0;
    double bytes = 0;
    for (uint32_t reducer = input_slice.reducers.first; reducer < span_end(input_slice.reducers);
         reducer++)
        bytes += shuffle_reducer_bytes(shuffle_node, reducer);
    return bytes * input_slice.maps.count / shuffle_node->map_count;
}

static void add_shuffle_input(partition_dependencies *self, shuffle *shuffle_node,
                              shuffle_slice input_slice) {
    lineage_list *shuffles = &self->shuffles;
    if (shuffles->count == 0 || shuffles->items[shuffles->count - 1] != &shuffle_node->object)
        lineage_list_add(shuffles, shuffle_node);
    self->bytes += estimate_slice_bytes(shuffle_node, input_slice);
}

static void visit_partition(partition_dependencies *self, rdd *node, uint32_t partition) {
    if (node->level != STORAGE_NONE) {
        RESERVE(self->persisted, self->persisted_capacity, self->persisted_count + 1);
        self->persisted[self->persisted_count++] = (persisted_partition){node, partition};
    }
    const stored_block *cached = rdd_cached_block(node, partition);
    if (cached) {
        self->bytes += (double)cached->bytes;
        return;
    }
    if (node->dependency_count == 0)
        self->bytes += node->size_hint > 0 ? node->size_hint / node->partition_count : INFINITY;
    for (uint32_t i = 0; i < node->dependency_count; i++) {
        const dependency *edge = &node->dependencies[i];
        if (edge->kind == DEPENDENCY_SHUFFLE)
            add_shuffle_input(self, edge->shuffle, rdd_shuffle_slice(node, i, partition));
        else
            span_list_add(&self->required_spans[edge->parent->position],
                          rdd_get_parent_partitions(node, i, partition));
    }
}

static void reset_state(partition_dependencies *self, const lineage_list *nodes) {
    if (self->required_span_list_count < nodes->count) {
        self->required_spans =
            memory_resize(self->required_spans, nodes->count * sizeof *self->required_spans);
        while (self->required_span_list_count < nodes->count)
            self->required_spans[self->required_span_list_count++] = (span_list){};
    }
    for (size_t i = 0; i < nodes->count; i++)
        ((rdd *)nodes->items[i])->position = (uint32_t)i;
    self->shuffles.count = 0;
    self->persisted_count = 0;
    self->bytes = 0;
}

void partition_dependencies_find(partition_dependencies *self, const lineage_list *nodes,
                                 const partition_span *spans, size_t span_count) {
    reset_state(self, nodes);
    for (size_t i = 0; i < span_count; i++)
        span_list_add(&self->required_spans[nodes->count - 1], spans[i]);
    for (size_t position = nodes->count; position-- > 0;) {
        span_list *required_spans = &self->required_spans[position];
        merge_overlaps(required_spans);
        for (size_t i = 0; i < required_spans->count; i++)
            for (uint32_t p = required_spans->items[i].first;
                 p < span_end(required_spans->items[i]); p++)
                visit_partition(self, (rdd *)nodes->items[position], p);
        required_spans->count = 0;
    }
}

void partition_dependencies_free(partition_dependencies *self) {
    for (size_t i = 0; i < self->required_span_list_count; i++)
        free(self->required_spans[i].items);
    free(self->required_spans);
    free(self->persisted);
    lineage_list_free(&self->shuffles);
}
