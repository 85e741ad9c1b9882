#include "operators/hash_table/dense_index.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "operators/hash_table/key_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With this bound, the array is no larger than a hash table. */
constexpr int MAX_POSITIONS_PER_KEY = 12;
constexpr int BASE_POSITION_COUNT = 256; /* allowed regardless of the key count */
constexpr int PREFETCH_DISTANCE = 48;
constexpr int MAX_CACHED_POSITIONS = 1 << 16;

/* Adding this to a number within MAX_KEY_MAGNITUDE rounds it into the low bits of the sum. */
constexpr double ROUNDING_BIAS = 0x1.8p52;
constexpr double MAX_KEY_MAGNITUDE = 0x1p50;

typedef struct key_range {
    double min;
    double max;
} key_range;

/* Returns false if a key is not an integer within MAX_KEY_MAGNITUDE. */
static bool extend_range(key_range *range, const double *keys, uint32_t count) {
    key_range extended = *range;
    for (uint32_t i = 0; i < count; i++) {
        if (!(fabs(keys[i]) <= MAX_KEY_MAGNITUDE) ||
            keys[i] + ROUNDING_BIAS - ROUNDING_BIAS != keys[i])
            return false;
        extended.min = MIN_OF(keys[i], extended.min);
        extended.max = MAX_OF(keys[i], extended.max);
    }
    *range = extended;
    return true;
}

bool dense_index_build(dense_index *index, const double *keys, uint32_t count,
                       const double *new_keys, uint32_t new_key_count, uint32_t expected_count) {
    double max_size =
        fmin((double)expected_count * MAX_POSITIONS_PER_KEY + BASE_POSITION_COUNT, KEY_ABSENT);
    key_range range = {INFINITY, -INFINITY};
    if (new_key_count == 0 || !extend_range(&range, new_keys, new_key_count) ||
        range.max - range.min > max_size || !extend_range(&range, keys, count))
        return false;

    /* Margins proportional to the range make rebuilds rare. Keys that have overrun a margin tend to
     * continue in that direction, usually upwards. The margins shrink to fit `max_size`, down to a
     * sixteenth of the span. */
    double span = range.max - range.min + 1;
    double lower_margin = ceil(span / (index->slots && range.min < index->min ? 2 : 32));
    double upper_margin = ceil(span / (index->slots ? 1 : 32));
    double margin_scale = fmin(1, (max_size - span) / (lower_margin + upper_margin));
    if (margin_scale < 1 && max_size - span < span / 16)
        return false;
    lower_margin = floor(lower_margin * margin_scale);
    upper_margin = floor(upper_margin * margin_scale);

    free(index->slots);
    index->min = range.min - lower_margin;
    index->size = (uint32_t)(lower_margin + span + upper_margin);
    index->slots = memory_allocate_random_access(((size_t)index->size + 1) * sizeof *index->slots);
    dense_index_clear(index);
    for (uint32_t slot = 0; slot < count; slot++)
        index->slots[(uint32_t)(keys[slot] - index->min)] = slot;
    return true;
}

static inline int64_t get_double_bits(double number) {
    int64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

CPU_CLONES bool dense_index_locate(const dense_index *index, const double *restrict keys,
                                   uint32_t count, uint32_t *restrict positions) {
    double shift = ROUNDING_BIAS - index->min;
    uint64_t size = index->size;
    uint32_t has_unmapped_key = 0;
    for (size_t i = 0; i < count; i++) {
        double shifted = keys[i] + shift;
        uint64_t position =
            (uint64_t)get_double_bits(shifted) - (uint64_t)get_double_bits(ROUNDING_BIAS);
        position = shifted - shift == keys[i] ? position : size;
        positions[i] = (uint32_t)MIN_OF(position, size);
        has_unmapped_key |= positions[i] == (uint32_t)size;
    }
    return !has_unmapped_key;
}

bool dense_index_read_slots(const dense_index *index, const uint32_t *positions, uint32_t count,
                            uint32_t *slots) {
    const uint32_t *by_position = index->slots;
    uint32_t max = 0;
    size_t i = 0;
    if (index->size > MAX_CACHED_POSITIONS) {
        for (; i + PREFETCH_DISTANCE < count; i++) {
            cpu_prefetch(&by_position[positions[i + PREFETCH_DISTANCE]]);
            uint32_t slot = slots[i] = by_position[positions[i]];
            max = MAX_OF(slot, max);
        }
    }
    for (; i < count; i++) {
        uint32_t slot = slots[i] = by_position[positions[i]];
        max = MAX_OF(slot, max);
    }
    return max != KEY_ABSENT;
}

CPU_CLONES void dense_index_clear(dense_index *index) {
    uint32_t *slots = index->slots;
    size_t count = slots ? (size_t)index->size + 1 : 0;
    for (size_t i = 0; i < count; i++)
        slots[i] = KEY_ABSENT;
}

void dense_index_free(dense_index *index) {
    free(index->slots);
    *index = (dense_index){};
}
