/* Block sets in LRU order, with eviction, staleness checks and the deletion queue. */
#include "scheduler/block_store.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static void add_deletion(block_store *store, block_deletion deletion) {
    RESERVE(store->deletions, store->deletion_capacity, store->deletion_count + 1);
    store->deletions[store->deletion_count++] = deletion;
}

void block_store_delete(block_store *store, block_location location) {
    add_deletion(store, (block_deletion){.location = location});
}

bool block_store_next_deletion(block_store *store, block_deletion *deletion) {
    if (store->deletion_count == 0)
        return false;
    *deletion = store->deletions[--store->deletion_count];
    return true;
}

static void unlink_set(block_store *store, block_set *set) {
    *(set->older ? &set->older->newer : &store->oldest) = set->newer;
    *(set->newer ? &set->newer->older : &store->newest) = set->older;
}

static block_set *touch_set(block_store *store, block_set **owner, uint32_t count) {
    block_set *set = *owner;
    if (set) {
        unlink_set(store, set);
    } else {
        set = *owner = memory_allocate_zeroed(1, sizeof *set + count * sizeof(stored_block));
        set->owner = owner;
        set->count = count;
        set->valid_from = lineage_next_timestamp();
    }
    set->older = store->newest;
    set->newer = nullptr;
    *(store->newest ? &store->newest->newer : &store->oldest) = set;
    store->newest = set;
    return set;
}

block_set *block_store_get_shuffle_set(block_store *store, shuffle *owner) {
    block_set *set = touch_set(store, &owner->stored, owner->map_count);
    if (!set->reducer_bytes) {
        set->reducer_count = owner->reducer_count;
        set->reducer_bytes = memory_allocate_zeroed(set->reducer_count, sizeof(uint64_t));
    }
    return set;
}

block_set *block_store_get_cache_set(block_store *store, rdd *owner) {
    block_set *set = touch_set(store, &owner->stored, owner->partition_count);
    set->evictable = owner->level == STORAGE_MEMORY_ONLY;
    return set;
}

static uint64_t *get_evictable_bytes(block_store *store, uint32_t host) {
    if (host >= store->host_count) {
        store->evictable_bytes =
            memory_resize(store->evictable_bytes, ((size_t)host + 1) * sizeof(uint64_t));
        while (store->host_count <= host)
            store->evictable_bytes[store->host_count++] = 0;
    }
    return &store->evictable_bytes[host];
}

static void insert_block(block_store *store, block_set *set, uint32_t partition,
                         stored_block block) {
    block.was_computed = true;
    set->blocks[partition] = block;
    set->present_count++;
    store->bytes += block.bytes;
    if (set->evictable)
        *get_evictable_bytes(store, block.host) += block.bytes;
}

void block_store_drop(block_store *store, block_set *set, uint32_t partition) {
    stored_block *block = &set->blocks[partition];
    if (!block->id)
        return;
    block_store_delete(store, (block_location){block->id, block->host});
    block->id = 0;
    set->present_count--;
    store->drop_count++;
    store->bytes -= block->bytes;
    if (set->evictable)
        *get_evictable_bytes(store, block->host) -= block->bytes;
}

bool block_store_add_output(block_store *store, block_set *set, uint32_t map, stored_block block,
                            const uint64_t *reducer_bytes) {
    stored_block previous = set->blocks[map];
    if (!previous.was_computed && reducer_bytes)
        for (uint32_t reducer = 0; reducer < set->reducer_count; reducer++)
            set->reducer_bytes[reducer] += reducer_bytes[reducer];
    insert_block(store, set, map, block);
    return !previous.was_computed || previous.checksum == block.checksum;
}

static bool fits_in_budget(block_store *store, const stored_block *block) {
    return *get_evictable_bytes(store, block->host) + block->bytes <= store->budget;
}

/* A pinned set is never evicted: otherwise a scan larger than the budget would evict each block
 * just before its next use. */
static bool evict_until_fits(block_store *store, const stored_block *block) {
    if (block->bytes > store->budget)
        return false;
    for (block_set *set = store->oldest; set && !fits_in_budget(store, block); set = set->newer) {
        if (!set->evictable || set->pin_count > 0)
            continue;
        for (uint32_t i = 0;
             i < set->count && set->present_count > 0 && !fits_in_budget(store, block); i++)
            if (set->blocks[i].host == block->host)
                block_store_drop(store, set, i);
    }
    return fits_in_budget(store, block);
}

void block_store_add_cached(block_store *store, block_set *set, uint32_t partition,
                            stored_block block) {
    if (set->blocks[partition].id || (set->evictable && !evict_until_fits(store, &block)))
        block_store_delete(store, (block_location){block.id, block.host});
    else
        insert_block(store, set, partition, block);
}

void block_store_drop_worker(block_store *store, uint32_t worker) {
    for (block_set *set = store->oldest; set; set = set->newer)
        for (uint32_t i = 0; i < set->count; i++)
            if (set->blocks[i].worker == worker)
                block_store_drop(store, set, i);
}

void block_store_drop_host(block_store *store, uint32_t host) {
    for (block_set *set = store->oldest; set; set = set->newer)
        for (uint32_t i = 0; i < set->count; i++)
            if (set->blocks[i].host == host)
                block_store_drop(store, set, i);
}

static void drop_all_blocks(block_store *store, block_set *set) {
    for (uint32_t i = 0; i < set->count; i++)
        block_store_drop(store, set, i);
}

/* Nodes have no child pointers, so `changed_at` propagates to a node here, before its next use. */
block_set **block_set_check_stale(lineage_object *owner, bool *is_stale) {
    if (owner->type == LINEAGE_SHUFFLE) {
        shuffle *shuffle_node = (shuffle *)owner;
        shuffle_node->changed_at =
            MAX_OF(shuffle_node->changed_at, shuffle_node->source->changed_at);
        *is_stale = shuffle_node->stored &&
                    shuffle_node->stored->valid_from < shuffle_node->source->changed_at;
        return &shuffle_node->stored;
    }
    rdd *node = (rdd *)owner;
    for (uint32_t i = 0; i < node->dependency_count; i++) {
        const dependency *edge = &node->dependencies[i];
        uint64_t input_changed_at =
            edge->shuffle ? edge->shuffle->changed_at : edge->parent->changed_at;
        node->changed_at = MAX_OF(node->changed_at, input_changed_at);
    }
    *is_stale = node->stored && node->stored->valid_from < node->changed_at;
    return &node->stored;
}

void block_store_drop_stale(block_store *store, const lineage_list *ancestors) {
    for (size_t i = 0; i < ancestors->count; i++) {
        bool is_stale;
        block_set *set = *block_set_check_stale(ancestors->items[i], &is_stale);
        if (!is_stale)
            continue;
        drop_all_blocks(store, set);
        memset(set->blocks, 0, set->count * sizeof(stored_block));
        for (uint32_t reducer = 0; reducer < set->reducer_count; reducer++)
            set->reducer_bytes[reducer] = 0;
        set->valid_from = lineage_next_timestamp();
    }
}

static void destroy_set(block_set *set) {
    free(set->reducer_bytes);
    free(set);
}

void block_store_collect_garbage(block_store *store) {
    lineage_garbage garbage;
    while (lineage_take_garbage(&garbage)) {
        if (garbage.stored) {
            drop_all_blocks(store, garbage.stored);
            unlink_set(store, garbage.stored);
            destroy_set(garbage.stored);
        } else {
            add_deletion(store, (block_deletion){{garbage.shared_block, 0}, .shared = true});
        }
    }
}

void block_store_free(block_store *store) {
    block_store_collect_garbage(store);
    for (block_set *set = store->oldest, *newer; set; set = newer) {
        newer = set->newer;
        *set->owner = nullptr;
        destroy_set(set);
    }
    free(store->evictable_bytes);
    free(store->deletions);
}

double shuffle_reducer_bytes(const shuffle *shuffle_node, uint32_t reducer) {
    return shuffle_node->stored ? (double)shuffle_node->stored->reducer_bytes[reducer] : 0;
}

double shuffle_record_count(const shuffle *shuffle_node) {
    double records = 0;
    for (uint32_t map = 0; shuffle_node->stored && map < shuffle_node->map_count; map++)
        records += shuffle_node->stored->blocks[map].records;
    return records;
}

bool shuffle_is_complete(const shuffle *shuffle_node) {
    return shuffle_node->map_count ==
           (shuffle_node->stored ? shuffle_node->stored->present_count : 0);
}

uint32_t rdd_cached_count(const rdd *node) {
    return node->stored ? node->stored->present_count : 0;
}

uint64_t rdd_cached_bytes(const rdd *node) {
    uint64_t bytes = 0;
    for (uint32_t partition = 0; partition < node->partition_count; partition++) {
        const stored_block *block = rdd_cached_block(node, partition);
        bytes += block ? block->bytes : 0;
    }
    return bytes;
}

bool rdd_is_fully_cached(const rdd *node) {
    return node->stored && node->stored->present_count == node->partition_count;
}
