/* Recursive hash partitioning, for operators whose input exceeds their memory budget.
 *
 * The operator spills its inputs to the tree's writers, then pulls one bucket at a time. If a
 * bucket exceeds the budget too, the operator spills again. The writers then partition by an
 * independent hash, and their buckets are visited next, depth first:
 *
 *   kernel_add(spill_tree_get_writer(tree, input), 0, records);
 *   while (spill_tree_next_bucket(tree, &found) && found)
 *       read each input of the bucket, and spill the records that do not fit;
 *
 * A record's key is its first value. Each bucket keeps its records in write order. After a failure,
 * only spill_tree_destroy may be called. */
#pragma once

#include "base/ffi.h"
#include "vector/kernel.h"

typedef struct spill_tree spill_tree;

/* `open_writer_count` is the number of writers that share the write buffer. Creates no file. */
NODISCARD spill_tree *spill_tree_create(uint32_t input_count, uint32_t open_writer_count,
                                        size_t operator_budget);

/* False if the current bucket is at the maximum depth, where its keys count as inseparable. */
bool spill_tree_can_spill(const spill_tree *tree);

/* Returns the writer that partitions `input` one level below the current bucket. The tree owns the
 * writer, which is valid until spill_tree_finish_input or spill_tree_next_bucket. */
kernel *spill_tree_get_writer(spill_tree *tree, uint32_t input);

/* Finishes the writer of `input` early, to free its buffer. Does nothing if none is open. */
NODISCARD bool spill_tree_finish_input(spill_tree *tree, uint32_t input);

/* Finishes the open writers and advances to the next non-empty bucket, or sets `*found` to false.
 * Destroy the current bucket's readers first: this deletes the files that have been consumed. */
NODISCARD bool spill_tree_next_bucket(spill_tree *tree, bool *found);

/* The stored size of `input` in the current bucket. */
uint64_t spill_tree_get_bucket_bytes(const spill_tree *tree, uint32_t input);

/* The stored size of `input` in the current bucket and its siblings. */
uint64_t spill_tree_get_parent_bytes(const spill_tree *tree, uint32_t input);

/* Creates a reader of `input` in the current bucket. The caller destroys the reader. */
NODISCARD kernel *spill_tree_create_reader(const spill_tree *tree, uint32_t input);

/* Adds the records of `input` in the current bucket to input `target_input` of `target`. */
NODISCARD bool spill_tree_transfer_bucket(const spill_tree *tree, uint32_t input, kernel *target,
                                          uint32_t target_input);

/* Returns to the state before the first bucket, with `discarded_input` empty and writable. The
 * other inputs keep their records. */
void spill_tree_restart(spill_tree *tree, uint32_t discarded_input);

/* Accepts nullptr. */
void spill_tree_destroy(spill_tree *tree);
