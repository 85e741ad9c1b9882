/* Reorders a run's results, which arrive in any order, into the requested partition order. */
#pragma once

#include "base/bytes.h"

/* The frames of one partition. Each frame is a separate allocation, freed once it has been read. A
 * zero-initialised struct is empty. */
typedef struct result_frames {
    byte_buffer *frames;
    size_t count;
    size_t capacity;
    uint64_t size; /* bytes in the frames not yet taken */
} result_frames;

void result_frames_add(result_frames *self, const void *frame, size_t size);

/* Leaves `self` empty and reusable. */
void result_frames_free(result_frames *self);

typedef struct result_queue result_queue;

/* `order` lists `count` indexes below `partition_count`, or is nullptr for all partitions. */
NODISCARD result_queue *result_queue_create(uint32_t partition_count, const uint32_t *order,
                                            uint32_t count);

/* `self` may be nullptr. */
void result_queue_destroy(result_queue *self);

/* Takes ownership of the frames, and leaves `result` empty. */
void result_queue_put(result_queue *self, uint32_t partition, result_frames *result);

/* Returns the next frame, valid until the next call, or nullptr if it has not arrived. Sets
 * `*remaining_bytes` to the size of this and the partition's later frames. */
const byte_buffer *result_queue_take(result_queue *self, uint32_t *partition,
                                     uint64_t *remaining_bytes);
