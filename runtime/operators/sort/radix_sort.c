/* An MSD radix sort of (64-bit prefix, row) entries. Each digit is taken from the actual range of
 * the prefixes, and has about as many values as there are entries.
 *
 * Strings with equal prefixes are sorted again by their next bytes, after skipping their common
 * prefix, so each key byte is read about once, even when common prefixes are long. */
#include "operators/sort/radix_sort.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "operators/key/key.h"

#include <stdlib.h>

constexpr int MAX_INSERTION_SORT_COUNT = 24;
constexpr int MAX_DIGIT_BITS = 11; /* more buckets would thrash the cache */
constexpr int PREFETCH_DISTANCE = 16;

typedef struct __attribute__((packed, aligned(4))) entry {
    uint64_t prefix;
    uint32_t row;
} entry;

static_assert(2 * sizeof(entry) == RADIX_SORT_BYTES_PER_ROW, "an entry and its scratch space");

/* Entries whose strings are equal in their first `depth` bytes. */
typedef struct tied_range {
    uint32_t first;
    uint32_t count;
    uint32_t depth;
} tied_range;

typedef struct tie_stack {
    tied_range *items;
    size_t count;
    size_t capacity;
} tie_stack;

/* `from` may be `to`. */
static void insertion_sort(entry *to, const entry *from, size_t count) {
    for (size_t i = 0; i < count; i++) {
        entry inserted = from[i];
        size_t position = i;
        for (; position > 0 && to[position - 1].prefix > inserted.prefix; position--)
            to[position] = to[position - 1];
        to[position] = inserted;
    }
}

typedef struct digit {
    uint64_t min;
    int shift;
    uint32_t value_count;
} digit;

/* Returns false if the entries are already sorted. */
static bool choose_digit(const entry *entries, size_t count, digit *chosen) {
    uint64_t min = entries[0].prefix;
    uint64_t max = min;
    bool unsorted = false;
    for (size_t i = 1; i < count; i++) {
        uint64_t prefix = entries[i].prefix;
        unsorted |= prefix < max;
        min = MIN_OF(prefix, min);
        max = MAX_OF(prefix, max);
    }
    if (!unsorted)
        return false;
    int width = MIN_OF(65 - __builtin_clzll(count), MAX_DIGIT_BITS);
    int shift = MAX_OF(64 - __builtin_clzll(max - min) - width, 0);
    *chosen = (digit){min, shift, (uint32_t)((max - min) >> shift) + 1};
    return true;
}

/* Distributes the entries by digit value, and writes each group's end index to `ends`. */
static void scatter_by_digit(entry *to, const entry *from, size_t count, digit radix,
                             uint32_t *ends) {
    memset(ends, 0, radix.value_count * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[(from[i].prefix - radix.min) >> radix.shift]++;
    for (uint32_t value = 0, start = 0; value < radix.value_count; value++) {
        uint32_t size = ends[value];
        ends[value] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        to[ends[(from[i].prefix - radix.min) >> radix.shift]++] = from[i];
}

static void sort_prefixes(entry *entries, entry *scratch, size_t count) {
    if (count <= MAX_INSERTION_SORT_COUNT) {
        insertion_sort(entries, entries, count);
        return;
    }
    digit radix;
    if (!choose_digit(entries, count, &radix))
        return;
    uint32_t ends[1 << MAX_DIGIT_BITS];
    scatter_by_digit(scratch, entries, count, radix, ends);

    /* Each run of small groups is sorted by the insertion sort that copies it back to `entries`. */
    uint32_t copied_count = 0;
    for (uint32_t value = 0, start = 0; value < radix.value_count; start = ends[value++]) {
        uint32_t size = ends[value] - start;
        if (size <= MAX_INSERTION_SORT_COUNT)
            continue;
        insertion_sort(entries + copied_count, scratch + copied_count, start - copied_count);
        sort_prefixes(scratch + start, entries + start, size);
        memcpy(entries + start, scratch + start, size * sizeof(entry));
        copied_count = ends[value];
    }
    insertion_sort(entries + copied_count, scratch + copied_count, count - copied_count);
}

/* Returns the common prefix size, at most `limit`, given that the first `start` bytes are equal. */
static uint32_t measure_common_prefix(const char *a, const char *b, uint32_t start,
                                      uint32_t limit) {
    for (uint32_t position = start; position < limit; position += sizeof(uint64_t)) {
        uint64_t difference = packed_load_u64(a + position) ^ packed_load_u64(b + position);
        if (difference)
            return MIN_OF(position + (uint32_t)__builtin_ctzll(difference) / 8, limit);
    }
    return limit;
}

static uint32_t measure_common_depth(const slice *keys, const entry *entries, size_t count,
                                     uint32_t known_depth) {
    slice first = keys[entries[0].row];
    uint32_t depth = first.size;
    for (size_t i = 1; i < count && depth > known_depth; i++) {
        slice key = keys[entries[i].row];
        depth = measure_common_prefix(first.data, key.data, known_depth, MIN_OF(depth, key.size));
    }
    return depth;
}

static void load_prefixes(const slice *keys, entry *entries, size_t count, uint32_t depth,
                          uint64_t invert_mask) {
    for (size_t i = 0; i < count; i++) {
        if (i + 2 * (size_t)PREFETCH_DISTANCE < count) {
            cpu_prefetch(&keys[entries[i + 2 * (size_t)PREFETCH_DISTANCE].row]);
            cpu_prefetch(keys[entries[i + PREFETCH_DISTANCE].row].data + depth);
        }
        slice key = keys[entries[i].row];
        entries[i].prefix = key_get_prefix(key.data + depth, key.size - depth) ^ invert_mask;
    }
}

static void push_tie(tie_stack *ties, tied_range tied) {
    RESERVE(ties->items, ties->capacity, ties->count + 1);
    ties->items[ties->count++] = tied;
}

static void push_ties(tie_stack *ties, const entry *entries, tied_range sorted,
                      uint64_t invert_mask) {
    uint32_t end = sorted.first + sorted.count;
    for (uint32_t first = sorted.first, range_end; first < end; first = range_end) {
        uint64_t prefix = entries[first].prefix;
        for (range_end = first + 1; range_end < end && entries[range_end].prefix == prefix;)
            range_end++;
        if (range_end - first > 1 && key_prefix_is_truncated(prefix ^ invert_mask))
            push_tie(ties, (tied_range){first, range_end - first, sorted.depth + KEY_PREFIX_BYTES});
    }
}

/* Most tied ranges are too small to prefetch within, so this prefetches for later ranges. */
static void prefetch_ties(const tie_stack *ties, const slice *keys, const entry *entries) {
    const size_t distance = 4;
    if (ties->count < 2 * distance)
        return;
    tied_range far_range = ties->items[ties->count - 2 * distance];
    for (uint32_t i = 0; i < MIN_OF(far_range.count, (uint32_t)PREFETCH_DISTANCE); i++)
        cpu_prefetch(&keys[entries[far_range.first + i].row]);
    tied_range near_range = ties->items[ties->count - distance];
    for (uint32_t i = 0; i < MIN_OF(near_range.count, (uint32_t)PREFETCH_DISTANCE); i++)
        cpu_prefetch(keys[entries[near_range.first + i].row].data + near_range.depth);
}

static void sort_strings(const slice *keys, entry *entries, entry *scratch, uint32_t count,
                         uint64_t invert_mask) {
    for (uint32_t row = 0; row < count; row++)
        entries[row].row = row;
    tie_stack ties = {};
    push_tie(&ties, (tied_range){0, count, 0});
    while (ties.count > 0) {
        tied_range tied = ties.items[--ties.count];
        prefetch_ties(&ties, keys, entries);
        entry *tied_entries = entries + tied.first;
        tied.depth = measure_common_depth(keys, tied_entries, tied.count, tied.depth);
        load_prefixes(keys, tied_entries, tied.count, tied.depth, invert_mask);
        sort_prefixes(tied_entries, scratch, tied.count);
        push_ties(&ties, entries, tied, invert_mask);
    }
    free(ties.items);
}

const uint32_t *radix_sort_rows(radix_sort *sort, const column *keys, uint32_t count,
                                bool descending) {
    if (count == 0)
        return nullptr;
    if (count > sort->row_capacity) {
        free(sort->memory);
        sort->row_capacity = (size_t)count + count / 16;
        sort->memory = memory_allocate_random_access(sort->row_capacity * RADIX_SORT_BYTES_PER_ROW);
    }
    entry *entries = sort->memory;
    entry *scratch = entries + count;
    uint64_t invert_mask = descending ? UINT64_MAX : 0;
    if (keys->type == COLUMN_NUMBERS) {
        for (uint32_t row = 0; row < count; row++)
            entries[row] = (entry){packed_normalize_number(keys->numbers[row]) ^ invert_mask, row};
        sort_prefixes(entries, scratch, count);
    } else {
        sort_strings(keys->slices, entries, scratch, count, invert_mask);
    }

    uint32_t *rows = (void *)scratch;
    for (uint32_t i = 0; i < count; i++)
        rows[i] = entries[i].row;
    return rows;
}

void radix_sort_free(radix_sort *sort) {
    free(sort->memory);
    *sort = (radix_sort){};
}
