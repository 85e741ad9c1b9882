/* The lineage graph: RDDs, their dependencies, shuffles, partitioners and the shared blocks that
 * the driver wrote for them.
 *
 * Every object is reference-counted. A create function returns a new reference, and an object
 * retains every object that it points to. Fields may be read directly, and are modified through
 * functions. Plans are opaque bytes, and are copied. The graph is single-threaded. Traversal and
 * destruction are iterative and take linear time at any depth. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"

typedef struct rdd rdd;
typedef struct block_set block_set; /* the scheduler's record of stored outputs */

typedef enum lineage_type {
    LINEAGE_RDD,
    LINEAGE_SHUFFLE,
    LINEAGE_PARTITIONER,
    LINEAGE_SHARED_BLOCK,
} lineage_type;

/* The first member of every reference-counted object. */
typedef struct lineage_object {
    lineage_type type;
    uint32_t references;
    uint64_t visit; /* timestamp of the latest traversal that reached the object */
    /* The RDD id, or the negated shuffle id; 0 for an adapted RDD and for other types. */
    int64_t key;
} lineage_object;

/* `object` is any reference-counted object, or nullptr. */
void *lineage_retain(void *object);
void lineage_release(void *object);

/* Starts logging the `key` of each freed object, for lineage_take_freed_key. */
void lineage_log_frees();

/* Removes and returns a logged key, or 0 if the log is empty. */
int64_t lineage_take_freed_key();

/* Block ids start at 1, never repeat, and are exact as doubles. */
uint64_t lineage_new_block_id();

/* A block that the driver writes, on host 0: parallelized data, file splits, a broadcast. */
typedef struct shared_block {
    lineage_object object;
    uint64_t id;
} shared_block;

NODISCARD shared_block *shared_block_create();

/* Opaque plan bytes, and the shared blocks that the bytes refer to. */
typedef struct lineage_plan {
    slice bytes;
    shared_block **blocks;
    uint32_t block_count;
} lineage_plan;

/* Replaces `plan` with a copy of `source`, or clears `plan` if `source` is nullptr. `plan` must own
 * its contents or be zero-initialised. */
void lineage_plan_assign(lineage_plan *plan, const lineage_plan *source);

/* Partitioners */

typedef enum partitioner_kind {
    PARTITIONER_HASH,
    PARTITIONER_RANGE,
    PARTITIONER_CUSTOM,
} partitioner_kind;

typedef struct partitioner {
    lineage_object object;
    partitioner_kind kind;
    uint32_t partition_count;
    lineage_plan plan;
    rdd *sampled; /* non-null while the partitioner is pending */
} partitioner;

/* `plan` and `sampled` may be nullptr. */
NODISCARD partitioner *partitioner_create(partitioner_kind kind, uint32_t partition_count,
                                          const lineage_plan *plan, rdd *sampled);

/* Copies `plan`, and releases the `sampled` RDD. */
void partitioner_set_plan(partitioner *self, const lineage_plan *plan);

/* Hash partitioners are equal if their partition counts are equal. Any other partitioner equals
 * only itself. Returns false if `a` or `b` is nullptr. */
bool partitioner_equals(const partitioner *a, const partitioner *b);

/* Returns a new reference to the default partitioner for a keyed operator over `inputs`. */
partitioner *partitioner_choose_default(rdd *const *inputs, uint32_t count);

/* Shuffles */

typedef struct block_location {
    uint64_t block; /* 0 if there is no block */
    uint32_t host;
} block_location;

typedef struct shuffle {
    lineage_object object;
    uint32_t id; /* also the id of its map stage */
    uint32_t map_count;
    uint32_t reducer_count;
    bool aggregator;
    bool map_side_combine;
    bool key_ordering;
    rdd *source;              /* input of the map tasks; nullptr in a reading stage */
    partitioner *partitioner; /* nullptr for round-robin partitioning */
    lineage_plan plan;        /* map-side plan */
    block_location *outputs;  /* per map; set only in a reading worker */
    double record_count;      /* of all maps; set only in a reading worker */

    block_set *stored;
    uint64_t changed_at; /* see lineage_next_timestamp */
    uint32_t position;   /* scratch: index in the caller's list of shuffles */
} shuffle;

/* Reads `source`, `partitioner`, `reducer_count`, `plan` and the three flags of `fields`. */
NODISCARD shuffle *shuffle_create(const shuffle *fields);

/* Replaces the map tasks' input with `source`, which must hold the same records, possibly
 * partitioned differently. Discards the stored map outputs. */
void shuffle_set_source(shuffle *self, rdd *source);

/* Dependencies */

typedef struct partition_span {
    uint32_t first;
    uint32_t count;
} partition_span;

/* The shuffle input of one partition: the buckets of `reducers` from each of `maps`, in order. */
typedef struct shuffle_slice {
    partition_span reducers;
    partition_span maps;
} shuffle_slice;

/* Which partitions of the parent partition p reads. */
typedef enum dependency_kind {
    DEPENDENCY_ONE_TO_ONE, /* p */
    DEPENDENCY_RANGE,      /* p - offset, if that partition exists */
    DEPENDENCY_COALESCE,   /* an equal share of adjacent partitions */
    DEPENDENCY_CARTESIAN,  /* p / stride, modulo the parent's count */
    DEPENDENCY_ALL,        /* all partitions */
    DEPENDENCY_SUBSET,     /* partitions[p] */
    DEPENDENCY_WINDOW,     /* p, if offset <= p < offset + stride */
    DEPENDENCY_SHUFFLE,
} dependency_kind;

typedef struct dependency {
    dependency_kind kind;
    rdd *parent; /* nullptr for a shuffle dependency in a worker */
    uint32_t offset;
    uint32_t stride;
    const uint32_t *partitions;
    shuffle *shuffle;
    const shuffle_slice
        /* One slice per partition. If nullptr, partition p reads reducer p of all maps. */
        *slices;
} dependency;

/* The parent partitions that `partition` reads through the narrow dependency at `index`. */
partition_span rdd_get_parent_partitions(const rdd *self, uint32_t index, uint32_t partition);

/* The slice that `partition` reads through the shuffle dependency at `index`. */
shuffle_slice rdd_shuffle_slice(const rdd *self, uint32_t index, uint32_t partition);

/* RDDs */

typedef enum storage_level {
    STORAGE_NONE,
    STORAGE_MEMORY_ONLY, /* evicted when the host exceeds its cache budget */
    STORAGE_MEMORY_AND_DISK,
    STORAGE_DISK_ONLY,
} storage_level;

/* Flags for the work that must precede an action on an RDD. */
enum {
    PENDING_PLAN = 1,
    PENDING_CHECKPOINT = 2
};

struct rdd {
    lineage_object object;
    uint32_t id;
    uint32_t partition_count;
    const char *operator_name;
    const char *call_site;  /* file:line */
    const char *name;       /* set by the user, or nullptr */
    const char *adaptation; /* of an adapted join: the rewrite and its reason */
    partitioner *partitioner;
    storage_level level;
    uint32_t pending;
    double size_hint; /* estimated total bytes of a source; 0 if unknown */
    lineage_plan plan;
    dependency *dependencies;
    uint32_t dependency_count;

    block_set *stored;
    uint64_t changed_at; /* see lineage_next_timestamp */
    uint32_t result_stage_id;
    uint32_t position; /* scratch: index in the caller's list of nodes */
};

/* Deep-copies the fields from `id` to `dependency_count`. If `id` is 0, assigns a new id; an
 * adapted RDD passes the id of the RDD that it replaces. */
NODISCARD rdd *rdd_create(const rdd *fields);

void rdd_set_name(rdd *self, const char *name);
void rdd_set_pending(rdd *self, uint32_t flags);

/* Discards the cached blocks if `level` differs from the current level. */
void rdd_set_level(rdd *self, storage_level level);

/* Both functions keep the blocks computed from the RDD, so its records must not change. */
void rdd_set_plan(rdd *self, const lineage_plan *plan);
void rdd_set_dependencies(rdd *self, const dependency *dependencies, uint32_t count);

/* The id of the stage that runs actions on this RDD. */
uint32_t rdd_result_stage_id(rdd *self);

/* Traversal */

/* A list of borrowed objects. A zero-initialised list is empty. */
typedef struct lineage_list {
    lineage_object **items;
    size_t count;
    size_t capacity;
} lineage_list;

void lineage_list_add(lineage_list *list, void *object);
void lineage_list_free(lineage_list *list);

/* Appends the RDDs and shuffles that computing `root` can involve, parents first, `root` last. */
void lineage_find_ancestors(rdd *root, lineage_list *found);

/* Appends the RDDs of the stage that ends at `root`, parents first. Does not cross shuffles, or
 * visit the parents of an RDD for which `is_boundary` (optional) returns true. */
void lineage_find_narrow_ancestors(rdd *root, bool (*is_boundary)(const rdd *),
                                   lineage_list *found);

/* Appends the pending RDDs and partitioners among `root` and its ancestors, parents first. */
void lineage_find_pending(rdd *root, lineage_list *found);

/* Advances the logical clock and returns its value. A block is stale if it is older than an
 * ancestor's `changed_at`. */
uint64_t lineage_next_timestamp();

/* Whether the records of `root` or of any ancestor changed after the timestamp `since`. */
bool lineage_has_changed(rdd *root, uint64_t since);

/* For the scheduler */

/* Unreachable blocks: either a block set or one shared block. */
typedef struct lineage_garbage {
    block_set *stored;
    uint64_t shared_block;
} lineage_garbage;

NODISCARD bool lineage_take_garbage(lineage_garbage *garbage);
