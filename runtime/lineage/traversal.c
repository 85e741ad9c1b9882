/* Post-order depth-first traversals: each object is listed once, after its dependencies. */
#include "lineage/lineage.h"

#include "base/memory.h"

#include <stdlib.h>

void lineage_list_add(lineage_list *list, void *object) {
    list->items =
        memory_reserve(list->items, &list->capacity, list->count + 1, sizeof(lineage_object *));
    list->items[list->count++] = object;
}

void lineage_list_free(lineage_list *list) {
    free(list->items);
    *list = (lineage_list){};
}

typedef struct traversal_options {
    bool crosses_shuffles;
    bool visits_partitioners;
    bool (*is_boundary)(const rdd *);
} traversal_options;

/* Each object has a fixed number of edges, of which some may be null. An RDD has its dependencies,
 * then its partitioner; a shuffle has its source, then its partitioner. */
static uint32_t count_edges(const lineage_object *object, const traversal_options *options) {
    if (object->type != LINEAGE_RDD)
        return object->type == LINEAGE_SHUFFLE ? 2 : 1;
    const rdd *node = (const rdd *)object;
    return options->is_boundary && options->is_boundary(node) ? 0 : node->dependency_count + 1;
}

static void *follow_edge(const lineage_object *object, uint32_t index,
                         const traversal_options *options) {
    if (object->type == LINEAGE_PARTITIONER)
        return ((const partitioner *)object)->sampled;
    if (object->type == LINEAGE_SHUFFLE) {
        const shuffle *shuffle_node = (const shuffle *)object;
        if (index == 0)
            return shuffle_node->source;
        return options->visits_partitioners ? shuffle_node->partitioner : nullptr;
    }
    const rdd *node = (const rdd *)object;
    if (index == node->dependency_count)
        return options->visits_partitioners ? node->partitioner : nullptr;
    const dependency *edge = &node->dependencies[index];
    if (edge->kind != DEPENDENCY_SHUFFLE)
        return edge->parent;
    return options->crosses_shuffles ? edge->shuffle : nullptr;
}

typedef struct traversal_frame {
    lineage_object *object;
    uint32_t next_edge;
} traversal_frame;

static void traverse(rdd *root, const traversal_options *options, lineage_list *found) {
    uint64_t visit = lineage_next_timestamp();
    traversal_frame *stack = nullptr;
    size_t depth = 0;
    size_t capacity = 0;
    RESERVE(stack, capacity, 16);
    stack[depth++] = (traversal_frame){&root->object, 0};
    while (depth > 0) {
        traversal_frame *top = &stack[depth - 1];
        if (top->next_edge == count_edges(top->object, options)) {
            lineage_list_add(found, stack[--depth].object);
            continue;
        }
        lineage_object *next = follow_edge(top->object, top->next_edge++, options);
        if (next && next->visit != visit) {
            next->visit = visit;
            RESERVE(stack, capacity, depth + 1);
            stack[depth++] = (traversal_frame){next, 0};
        }
    }
    free(stack);
}

void lineage_find_ancestors(rdd *root, lineage_list *found) {
    traverse(root, &(traversal_options){.crosses_shuffles = true}, found);
}

void lineage_find_narrow_ancestors(rdd *root, bool (*is_boundary)(const rdd *),
                                   lineage_list *found) {
    traverse(root, &(traversal_options){.is_boundary = is_boundary}, found);
}

bool lineage_has_changed(rdd *root, uint64_t since) {
    lineage_list found = {};
    lineage_find_ancestors(root, &found);
    bool has_changed = false;
    for (size_t i = 0; i < found.count; i++) {
        const lineage_object *ancestor = found.items[i];
        has_changed |=
            since < (ancestor->type == LINEAGE_RDD ? ((const rdd *)ancestor)->changed_at
                                                   : ((const shuffle *)ancestor)->changed_at);
    }
    lineage_list_free(&found);
    return has_changed;
}

static bool is_pending(const lineage_object *object) {
    if (object->type == LINEAGE_RDD)
        return ((const rdd *)object)->pending != 0;
    return object->type == LINEAGE_PARTITIONER && ((const partitioner *)object)->sampled;
}

void lineage_find_pending(rdd *root, lineage_list *found) {
    size_t kept_count = found->count;
    traverse(root, &(traversal_options){.crosses_shuffles = true, .visits_partitioners = true},
             found);
    for (size_t i = kept_count; i < found->count; i++)
        if (is_pending(found->items[i]))
            found->items[kept_count++] = found->items[i];
    found->count = kept_count;
}
