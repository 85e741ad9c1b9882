/* Binary-searches the bounds by 64-bit prefixes, and compares whole keys only when prefixes tie. If
 * keys and bounds are both number columns or both string columns, they are compared directly.
 * Otherwise their normalized keys are compared. */
#include "operators/partition/partition_functions.h"

#include "base/error.h"
#include "base/memory.h"
#include "operators/key/key.h"
#include "vector/batch_buffer.h"

#include <stdlib.h>

/* Bounds as numbers or strings. */
typedef struct bound_list {
    column keys;
    uint64_t *prefixes; /* ascending, and padded to a power of two with UINT64_MAX */
} bound_list;

typedef struct range_partition_function {
    partition_function base;
    uint32_t count;
    uint32_t padded_count;
    uint64_t invert_mask; /* XORed into prefixes; all ones for descending order */
    bound_list typed_bounds;
    bound_list normalized_bounds;
    batch_buffer bounds;
    normalized_keys normalized_bound_keys;
    normalized_keys normalized_batch_keys;
} range_partition_function;

static void compute_prefixes(const column *keys, uint32_t count, uint64_t invert_mask,
                             uint64_t *prefixes) {
    if (keys->type == COLUMN_NUMBERS)
        for (uint32_t i = 0; i < count; i++)
            prefixes[i] = packed_normalize_number(keys->numbers[i]) ^ invert_mask;
    else
        for (uint32_t i = 0; i < count; i++)
            prefixes[i] = key_get_prefix(keys->slices[i].data, keys->slices[i].size) ^ invert_mask;
}

static bound_list create_bound_list(const range_partition_function *self, const column *keys) {
    bound_list list = {*keys, memory_allocate(self->padded_count * sizeof(uint64_t))};
    memset(list.prefixes, 0xff, self->padded_count * sizeof(uint64_t));
    compute_prefixes(keys, self->count, self->invert_mask, list.prefixes);
    return list;
}

/* Returns the first bound at or after `low` that `key` does not sort after. */
static uint32_t break_tie(const range_partition_function *self, const slice *bounds, slice key,
                          uint32_t low) {
    for (uint32_t high = self->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        int order = packed_compare_bytes(key, bounds[middle]);
        if (self->invert_mask ? order < 0 : order > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void search_bounds(const range_partition_function *self, const bound_list *bounds,
                          const column *keys, uint32_t count, uint32_t *buckets) {
    const uint64_t *bound_prefixes = bounds->prefixes;
    uint64_t prefixes[BATCH_ROWS];
    compute_prefixes(keys, count, self->invert_mask, prefixes);
    memset(buckets, 0, count * sizeof *buckets);

    /* All keys take each binary search step together, so that their loads overlap. */
    for (uint32_t step = self->padded_count / 2; step > 0; step /= 2)
        for (uint32_t i = 0; i < count; i++)
            buckets[i] += step & -(uint32_t)(bound_prefixes[buckets[i] + step - 1] < prefixes[i]);

    if (keys->type == COLUMN_NUMBERS)
        return;
    for (uint32_t i = 0; i < count; i++)
        if (bound_prefixes[buckets[i]] == prefixes[i] &&
            key_prefix_is_truncated(prefixes[i] ^ self->invert_mask))
            buckets[i] = break_tie(self, bounds->keys.slices, keys->slices[i], buckets[i]);
}

static bool assign_buckets(partition_function *base, const batch *records, uint32_t bucket_count,
                           uint32_t *buckets) {
    range_partition_function *self = (range_partition_function *)base;
    const column *keys = &records->columns[0];
    if (self->count >= bucket_count)
        return error_set(ERROR_INPUT, "%u range bounds are too many for %u partitions", self->count,
                         bucket_count);
    if (self->count == 0) {
        memset(buckets, 0, records->count * sizeof *buckets);
    } else if (self->typed_bounds.prefixes && keys->type == self->typed_bounds.keys.type) {
        search_bounds(self, &self->typed_bounds, keys, records->count, buckets);
    } else {
        normalized_keys_clear(&self->normalized_batch_keys);
        normalized_keys_extend(&self->normalized_batch_keys, keys, records->count);
        search_bounds(self, &self->normalized_bounds, &self->normalized_batch_keys.strings,
                      records->count, buckets);
    }
    return true;
}

static void destroy(partition_function *base) {
    range_partition_function *self = (range_partition_function *)base;
    free(self->typed_bounds.prefixes);
    free(self->normalized_bounds.prefixes);
    batch_buffer_free(&self->bounds);
    normalized_keys_free(&self->normalized_bound_keys);
    normalized_keys_free(&self->normalized_batch_keys);
    free(self);
}

partition_function *partition_function_create_range(const column *bounds, uint32_t count,
                                                    bool descending) {
    range_partition_function *self = NEW(range_partition_function);
    self->base = (partition_function){.assign_buckets = assign_buckets, .destroy = destroy};
    if (count == 0)
        return &self->base;
    self->count = count;
    self->padded_count = 2U << (31 - __builtin_clz(count));
    self->invert_mask = descending ? UINT64_MAX : 0;
    normalized_keys_extend(&self->normalized_bound_keys, bounds, count);
    self->normalized_bounds = create_bound_list(self, &self->normalized_bound_keys.strings);
    if (bounds->type != COLUMN_PACKED) {
        batch_buffer_append(&self->bounds,
                            &(batch){.count = count, .width = 1, .columns = {*bounds}});
        self->typed_bounds = create_bound_list(self, &self->bounds.rows.columns[0]);
    }
    return &self->base;
}
