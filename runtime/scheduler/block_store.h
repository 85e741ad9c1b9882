/* Tracks the location of every shuffle and cache block, and the blocks to delete.
 *
 * The blocks of one shuffle or persisted RDD form a block_set, with one slot per partition. The
 * lineage object points to its set, and returns the set as garbage when the object is freed. */
#pragma once

#include "lineage/lineage.h"
#include "scheduler/block_set.h"

typedef struct stored_block {
    uint64_t id; /* 0 if absent; the other fields then describe the previous block */
    uint64_t bytes;
    uint64_t checksum;
    double records; /* record count of a map output */
    double seconds; /* duration of the task that wrote the block */
    uint32_t host;
    uint32_t worker;
    bool was_computed;
} stored_block;

struct block_set {
    block_set *older; /* LRU list */
    block_set *newer;
    block_set **owner;
    uint64_t valid_from; /* from lineage_next_timestamp */
    uint32_t count;
    uint32_t present_count;
    uint32_t pin_count; /* unfinished stages that use the set; nonzero prevents eviction */
    bool evictable;
    uint32_t reducer_count;
    uint64_t *reducer_bytes;
    stored_block blocks[];
};

typedef struct block_deletion {
    block_location location;
    bool shared;
} block_deletion;

/* An empty store is zero-initialised, except for `budget`. */
typedef struct block_store {
    uint64_t budget; /* maximum evictable bytes per host */
    uint64_t bytes;
    uint64_t drop_count; /* total number of blocks ever dropped */
    block_set *oldest;
    block_set *newest;
    uint64_t *evictable_bytes; /* by host */
    size_t host_count;
    block_deletion *deletions;
    size_t deletion_count;
    size_t deletion_capacity;
} block_store;

void block_store_free(block_store *store);

/* Both functions return the block set of `owner`, creating it if necessary, and mark the set as
 * most recently used. */
block_set *block_store_get_shuffle_set(block_store *store, shuffle *owner);
block_set *block_store_get_cache_set(block_store *store, rdd *owner);

/* Stores the output of `map`. Returns false if a previous output had a different checksum. */
bool block_store_add_output(block_store *store, block_set *set, uint32_t map, stored_block block,
                            const uint64_t *reducer_bytes);

/* Stores `block`, or queues it for deletion if `partition` is already cached or eviction cannot
 * free enough bytes. */
void block_store_add_cached(block_store *store, block_set *set, uint32_t partition,
                            stored_block block);

void block_store_drop(block_store *store, block_set *set, uint32_t partition);
void block_store_drop_worker(block_store *store, uint32_t worker);
void block_store_drop_host(block_store *store, uint32_t host);

/* Returns the address of the block set pointer of `owner`, an RDD or a shuffle. Sets `*is_stale` if
 * the set was computed from records that have since changed. Must be called on the parents of
 * `owner` first. */
block_set **block_set_check_stale(lineage_object *owner, bool *is_stale);

/* Drops the stale blocks of `ancestors`, which must be ordered parents first. */
void block_store_drop_stale(block_store *store, const lineage_list *ancestors);

/* Queues the blocks that the lineage has released for deletion. */
void block_store_collect_garbage(block_store *store);

/* Queues a block that belongs to no set for deletion. */
void block_store_delete(block_store *store, block_location location);

NODISCARD bool block_store_next_deletion(block_store *store, block_deletion *deletion);

static inline const stored_block *rdd_cached_block(const rdd *node, uint32_t partition) {
    return node->stored && node->stored->blocks[partition].id ? &node->stored->blocks[partition]
                                                              : nullptr;
}

static inline bool shuffle_has_output(const shuffle *shuffle_node, uint32_t map) {
    return shuffle_node->stored && shuffle_node->stored->blocks[map].id;
}
