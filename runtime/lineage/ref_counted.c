/* Reference counting, id allocation, and the list of blocks that await deletion. */
#include "lineage/ref_counted.h"

#include "base/memory.h"

#include <stdlib.h>

static struct {
    lineage_garbage *items;
    size_t count;
    size_t capacity;
} garbage;

static void add_garbage(lineage_garbage item) {
    RESERVE(garbage.items, garbage.capacity, garbage.count + 1);
    garbage.items[garbage.count++] = item;
}

bool lineage_take_garbage(lineage_garbage *item) {
    if (garbage.count == 0)
        return false;
    *item = garbage.items[--garbage.count];
    return true;
}

void lineage_discard_blocks(block_set **stored) {
    if (*stored)
        add_garbage((lineage_garbage){.stored = *stored});
    *stored = nullptr;
}

void *lineage_object_create(lineage_type type, size_t size) {
    lineage_object *object = memory_allocate_zeroed(1, size);
    object->type = type;
    object->references = 1;
    return object;
}

void *lineage_retain(void *object) {
    if (object)
        ((lineage_object *)object)->references++;
    return object;
}

static struct {
    bool is_logging;
    int64_t *keys;
    size_t count;
    size_t capacity;
} freed;

void lineage_log_frees() {
    freed.is_logging = true;
}

int64_t lineage_take_freed_key() {
    return freed.count > 0 ? freed.keys[--freed.count] : 0;
}

static void destroy_object(lineage_object *object) {
    if (freed.is_logging && object->key != 0) {
        RESERVE(freed.keys, freed.capacity, freed.count + 1);
        freed.keys[freed.count++] = object->key;
    }
    switch (object->type) {
    case LINEAGE_RDD:
        rdd_clear((rdd *)object);
        break;
    case LINEAGE_SHUFFLE:
        shuffle_clear((shuffle *)object);
        break;
    case LINEAGE_PARTITIONER:
        partitioner_clear((partitioner *)object);
        break;
    case LINEAGE_SHARED_BLOCK:
        add_garbage((lineage_garbage){.shared_block = ((shared_block *)object)->id});
        break;
    }
    free(object);
}

/* Destroying an object releases its parents. Nested calls only append to `unreferenced`, which the
 * outermost call drains, so the recursion depth is constant. */
void lineage_release(void *object) {
    static lineage_list unreferenced;
    static bool destroying;

    if (!object || --((lineage_object *)object)->references > 0)
        return;
    lineage_list_add(&unreferenced, object);
    if (destroying)
        return;
    destroying = true;
    while (unreferenced.count > 0)
        destroy_object(unreferenced.items[--unreferenced.count]);
    destroying = false;
}

uint64_t lineage_new_block_id() {
    static uint64_t last_id;
    return ++last_id;
}

uint32_t lineage_new_stage_id() {
    static uint32_t last_id;
    return ++last_id;
}

uint64_t lineage_next_timestamp() {
    static uint64_t timestamp;
    return ++timestamp;
}

shared_block *shared_block_create() {
    shared_block *block = lineage_object_create(LINEAGE_SHARED_BLOCK, sizeof *block);
    block->id = lineage_new_block_id();
    return block;
}

void lineage_plan_assign(lineage_plan *plan, const lineage_plan *source) {
    lineage_plan copy = {};
    if (source && source->bytes.size > 0)
        copy.bytes =
            (slice){memory_duplicate(source->bytes.data, source->bytes.size), source->bytes.size};
    if (source && source->block_count > 0) {
        copy.block_count = source->block_count;
        copy.blocks = memory_allocate_zeroed(copy.block_count, sizeof(shared_block *));
        for (uint32_t i = 0; i < copy.block_count; i++)
            copy.blocks[i] = lineage_retain(source->blocks[i]);
    }
    for (uint32_t i = 0; i < plan->block_count; i++)
        lineage_release(plan->blocks[i]);
    free(plan->blocks);
    free((char *)plan->bytes.data);
    *plan = copy;
}
