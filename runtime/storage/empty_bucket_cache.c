#include "storage/empty_bucket_cache.h"

#include "base/switches.h"

constexpr int ENTRY_COUNT = 128 * 1024;

typedef struct cache_entry {
    uint64_t block;
    uint64_t empty_mask;
    uint32_t first;
} cache_entry;

static cache_entry entries[ENTRY_COUNT];

void empty_bucket_cache_add(uint64_t block, uint32_t first, uint64_t empty_mask) {
    if (switch_is_on("empty_bucket_cache"))
        entries[block % ENTRY_COUNT] = (cache_entry){block, empty_mask, first};
}

bool empty_bucket_cache_covers(uint64_t block, uint32_t first, uint32_t end) {
    const cache_entry *entry = &entries[block % ENTRY_COUNT];
    if (entry->block != block || first < entry->first ||
        end - entry->first > EMPTY_BUCKET_CACHE_SPAN)
        return false;
    for (uint32_t bucket = first; bucket < end; bucket++)
        if (!(entry->empty_mask >> (bucket - entry->first) & 1))
            return false;
    switch_record_use("empty_bucket_cache");
    return true;
}
