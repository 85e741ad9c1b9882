/* Buffers result frames by partition until the consumer reaches them. */
#include "driver/result_queue.h"

#include "base/memory.h"

#include <stdlib.h>

void result_frames_add(result_frames *self, const void *frame, size_t size) {
    RESERVE(self->frames, self->capacity, self->count + 1);
    self->frames[self->count] = (byte_buffer){};
    byte_buffer_append(&self->frames[self->count++], frame, size);
    self->size += size;
}

void result_frames_free(result_frames *self) {
    for (size_t i = 0; i < self->count; i++)
        byte_buffer_free(&self->frames[i]);
    free(self->frames);
    *self = (result_frames){};
}

struct result_queue {
    result_frames **results; /* by partition */
    uint32_t *order;
    uint32_t count;
    uint32_t next_index;     /* index in `order` of the partition being read */
    size_t next_frame_index; /* within that partition */
};

static uint32_t get_partition(const result_queue *self, uint32_t index) {
    return self->order ? self->order[index] : index;
}

result_queue *result_queue_create(uint32_t partition_count, const uint32_t *order, uint32_t count) {
    result_queue *self = NEW(result_queue);
    self->results = memory_allocate_zeroed(partition_count, sizeof(result_frames *));
    self->order = order ? memory_duplicate(order, count * sizeof *order) : nullptr;
    self->count = order ? count : partition_count;
    return self;
}

static void free_result(result_queue *self, uint32_t partition) {
    if (self->results[partition])
        result_frames_free(self->results[partition]);
    free(self->results[partition]);
    self->results[partition] = nullptr;
}

void result_queue_destroy(result_queue *self) {
    if (!self)
        return;
    for (uint32_t index = self->next_index; index < self->count; index++)
        free_result(self, get_partition(self, index));
    free((void *)self->results);
    free(self->order);
    free(self);
}

void result_queue_put(result_queue *self, uint32_t partition, result_frames *result) {
    self->results[partition] = memory_duplicate(result, sizeof *result);
    *result = (result_frames){};
}

const byte_buffer *result_queue_take(result_queue *self, uint32_t *partition,
                                     uint64_t *remaining_bytes) {
    for (; self->next_index < self->count; self->next_index++) {
        *partition = get_partition(self, self->next_index);
        result_frames *result = self->results[*partition];
        if (!result)
            return nullptr;
        if (self->next_frame_index > 0)
            byte_buffer_free(&result->frames[self->next_frame_index - 1]);
        if (self->next_frame_index < result->count) {
            const byte_buffer *frame = &result->frames[self->next_frame_index++];
            *remaining_bytes = result->size;
            result->size -= frame->size;
            return frame;
        }
        free_result(self, *partition);
        self->next_frame_index = 0;
    }
    return nullptr;
}
