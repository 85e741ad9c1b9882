/* A node holds one spill per input, all partitioned by the hash of the node's level. Only the path
 * from the root to the current bucket exists, plus the child node that is being written. */
#include "operators/partition/spill_tree.h"

#include "base/memory.h"
#include "operators/kernel_transfer.h"
#include "operators/partition/partition_functions.h"
#include "storage/spill.h"

#include <stdlib.h>

constexpr uint32_t MAX_LEVEL = 24;
constexpr int BUDGET_PER_BUCKET = 256 * 1024;
constexpr int MIN_BUCKET_COUNT = 8;
constexpr int MAX_BUCKET_COUNT = 256;

/* One input of a spill_node. `writer` and `file` are nullptr if the input has no records. */
typedef struct node_input {
    kernel *writer;
    spill *file; /* replaces `writer` when that finishes */
} node_input;

typedef struct spill_node {
    struct spill_node *parent;
    uint32_t level;       /* 1 at the root, since the shuffle has used hash level 0 */
    uint32_t next_bucket; /* the current bucket plus 1 */
    node_input inputs[];
} spill_node;

struct spill_tree {
    uint32_t input_count;
    uint32_t bucket_count;
    size_t writer_budget;
    spill_node *root;    /* outlives the iteration, for spill_tree_restart */
    spill_node *current; /* nullptr before the first bucket and after the last */
    spill_node *pending; /* the node that is being written, or nullptr */
};

spill_tree *spill_tree_create(uint32_t input_count, uint32_t open_writer_count,
                              size_t operator_budget) {
    spill_tree *tree = NEW(spill_tree);
    tree->input_count = input_count;
    tree->bucket_count = (uint32_t)MIN_OF(
        MAX_OF(operator_budget / BUDGET_PER_BUCKET, MIN_BUCKET_COUNT), MAX_BUCKET_COUNT);
    /* The operator still uses its whole budget when it starts to spill. */
    tree->writer_budget = operator_budget / 4 / open_writer_count;
    return tree;
}

/* Writing */

static uint32_t get_current_level(const spill_tree *tree) {
    return tree->current ? tree->current->level : 0;
}

bool spill_tree_can_spill(const spill_tree *tree) {
    return get_current_level(tree) < MAX_LEVEL;
}

kernel *spill_tree_get_writer(spill_tree *tree, uint32_t input) {
    if (!tree->pending) {
        tree->pending =
            memory_allocate_zeroed(1, sizeof(spill_node) + tree->input_count * sizeof(node_input));
        tree->pending->parent = tree->current;
        tree->pending->level = get_current_level(tree) + 1;
        if (!tree->root)
            tree->root = tree->pending;
    }
    node_input *target = &tree->pending->inputs[input];
    if (!target->writer)
        target->writer = spill_writer_create(tree->bucket_count,
                                             partition_function_create_hash(tree->pending->level),
                                             tree->writer_budget);
    return target->writer;
}

bool spill_tree_finish_input(spill_tree *tree, uint32_t input) {
    if (!tree->pending || !tree->pending->inputs[input].writer)
        return true;
    node_input *target = &tree->pending->inputs[input];
    *target = (node_input){.file = spill_writer_finish(target->writer)};
    return target->file != nullptr;
}

/* Cleanup */

static void clear_input(node_input *input) {
    kernel_destroy(input->writer);
    spill_destroy(input->file);
    *input = (node_input){};
}

static void destroy_node(const spill_tree *tree, spill_node *node) {
    for (uint32_t input = 0; input < tree->input_count; input++)
        clear_input(&node->inputs[input]);
    free(node);
}

static void descend_to_pending(spill_tree *tree) {
    if (tree->pending)
        tree->current = tree->pending;
    tree->pending = nullptr;
}

static void ascend_to_parent(spill_tree *tree) {
    spill_node *node = tree->current;
    tree->current = node->parent;
    if (node != tree->root)
        destroy_node(tree, node);
}

static void destroy_descendants(spill_tree *tree) {
    descend_to_pending(tree);
    while (tree->current)
        ascend_to_parent(tree);
}

void spill_tree_restart(spill_tree *tree, uint32_t discarded_input) {
    if (!tree->root)
        return;
    destroy_descendants(tree);
    clear_input(&tree->root->inputs[discarded_input]);
    tree->root->next_bucket = 0;
    tree->pending = tree->root;
}

void spill_tree_destroy(spill_tree *tree) {
    if (tree && tree->root) {
        destroy_descendants(tree);
        destroy_node(tree, tree->root);
    }
    free(tree);
}

/* Reading */

uint64_t spill_tree_get_bucket_bytes(const spill_tree *tree, uint32_t input) {
    const spill *file = tree->current->inputs[input].file;
    return file ? spill_summary(file)->bucket_bytes[tree->current->next_bucket - 1] : 0;
}

uint64_t spill_tree_get_parent_bytes(const spill_tree *tree, uint32_t input) {
    const spill *file = tree->current->inputs[input].file;
    return file ? spill_summary(file)->bytes : 0;
}

bool spill_tree_next_bucket(spill_tree *tree, bool *found) {
    for (uint32_t input = 0; input < tree->input_count; input++)
        if (!spill_tree_finish_input(tree, input))
            return false;
    descend_to_pending(tree);
    *found = false;
    while (tree->current && !*found) {
        if (tree->current->next_bucket == tree->bucket_count) {
            ascend_to_parent(tree);
            continue;
        }
        tree->current->next_bucket++;
        for (uint32_t input = 0; input < tree->input_count; input++)
            *found |= spill_tree_get_bucket_bytes(tree, input) > 0;
    }
    return true;
}

static void destroy_empty_reader(kernel *reader) {
    free(reader);
}

kernel *spill_tree_create_reader(const spill_tree *tree, uint32_t input) {
    const spill_node *node = tree->current;
    if (spill_tree_get_bucket_bytes(tree, input) > 0)
        return spill_reader_create(node->inputs[input].file, node->next_bucket - 1,
                                   node->next_bucket);
    static const kernel_methods methods = {.destroy = destroy_empty_reader};
    kernel *reader = NEW(kernel);
    reader->methods = &methods;
    return reader;
}

bool spill_tree_transfer_bucket(const spill_tree *tree, uint32_t input, kernel *target,
                                uint32_t target_input) {
    kernel *reader = spill_tree_create_reader(tree, input);
    bool ok = kernel_transfer(reader, target, target_input);
    kernel_destroy(reader);
    return ok;
}
