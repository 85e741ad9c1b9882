/* A spill holds a task's temporary records: a compressed block in an unlinked file, which cannot
 * outlive the process.
 *
 *   kernel *writer = spill_writer_create(bucket_count, partitioning, budget);
 *   kernel_add(writer, ...);
 *   spill *run = spill_writer_finish(writer);
 *   kernel *reader = spill_reader_create(run, bucket, bucket + 1);
 *
 * Without a partition_function, the buckets can be the sorted runs of a merge, which then share a
 * descriptor. Corruption is an ERROR_IO, since rerunning the task itself repairs it. */
#pragma once

#include "base/ffi.h"
#include "storage/block_writer.h"

typedef struct spill spill;

/* Sets this process's spill directory. The default is $TMPDIR, or else /tmp. */
void spill_set_directory(const char *directory);

/* The stored bytes of all the spills that this process has finished. */
uint64_t spill_total_bytes();

/* Creates a block writer: see block_writer_create. */
NODISCARD kernel *spill_writer_create(uint32_t bucket_count, partition_function *partitioning,
                                      size_t memory_budget);

/* Finishes and destroys `writer`, even on failure. Returns nullptr on failure. */
spill *spill_writer_finish(kernel *writer);

const block_summary *spill_summary(const spill *self);

/* Any number of readers may be open at once, each using up to about three times FRAME_TARGET_SIZE.
 * Destroy them before the spill. */
NODISCARD kernel *spill_reader_create(const spill *self, uint32_t first_bucket,
                                      uint32_t end_bucket);

/* Accepts nullptr. */
void spill_destroy(spill *self);
