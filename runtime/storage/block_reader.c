#include "storage/block_reader.h"

#include "base/memory.h"
#include "storage/block_input.h"
#include "storage/empty_bucket_cache.h"

#include <stdlib.h>

typedef struct queued_block {
    uint64_t id;
    char *path;
} queued_block;

typedef struct block_reader {
    kernel base;
    uint32_t first_bucket;
    uint32_t end_bucket;
    queued_block *blocks;
    size_t block_count;
    size_t block_capacity;
    uint32_t opened_count;
    block_input input;
} block_reader;

/* If the selected buckets are empty in a block of many buckets, caches which following buckets are
 * empty too. */
static bool cache_empty_buckets(block_reader *self, uint64_t block) {
    const block_input *input = &self->input;
    if (input->extents.size > 0 || input->header.bucket_count < EMPTY_BUCKET_CACHE_SPAN ||
        self->end_bucket >= input->header.bucket_count)
        return true;
    uint64_t empty_mask = 0;
    if (!block_input_find_empty_buckets(&self->input, self->end_bucket, &empty_mask))
        return false;
    empty_bucket_cache_add(block, self->end_bucket, empty_mask);
    return true;
}

static bool open_next_block(block_reader *self) {
    queued_block next = self->blocks[self->opened_count++];
    return block_input_open(&self->input, next.id, next.path) &&
           block_input_select_buckets(&self->input, self->first_bucket, self->end_bucket) &&
           cache_empty_buckets(self, next.id);
}

static bool read_next(kernel *base, const batch **records) {
    block_reader *self = (block_reader *)base;
    while (self->input.name || self->opened_count < self->block_count) {
        if (!self->input.name && !open_next_block(self))
            return false;
        if (!block_input_next_records(&self->input, records))
            return false;
        if (*records)
            break;
        block_input_close(&self->input);
    }
    return true;
}

static void destroy(kernel *base) {
    block_reader *self = (block_reader *)base;
    block_input_free(&self->input);
    for (size_t i = 0; i < self->block_count; i++)
        free(self->blocks[i].path);
    free(self->blocks);
    free(self);
}

kernel *block_reader_create(uint32_t first_bucket, uint32_t end_bucket) {
    static const kernel_methods methods = {.next = read_next, .destroy = destroy};
    block_reader *self = NEW(block_reader);
    self->base.methods = &methods;
    self->first_bucket = first_bucket;
    self->end_bucket = end_bucket;
    return &self->base;
}

void block_reader_add(kernel *reader, uint64_t block, const char *path) {
    block_reader *self = (block_reader *)reader;
    RESERVE(self->blocks, self->block_capacity, self->block_count + 1);
    self->blocks[self->block_count++] = (queued_block){block, memory_format("%s", path)};
}

uint32_t block_reader_current_file(const kernel *reader) {
    uint32_t opened_count = ((const block_reader *)reader)->opened_count;
    return opened_count ? opened_count - 1 : 0;
}

uint64_t block_reader_bytes_read(const kernel *reader) {
    return ((const block_reader *)reader)->input.bytes_read;
}
