#include "vector/column_copy.h"

#include "base/cpu.h"
#include "variant/packed_access.h"

slice column_get_nil_cell() {
    static const char value[1 + BYTES_PADDING] = {PACKED_NIL};
    return (slice){value, 1};
}

slice column_get_absent_cell() {
    static const char value[1 + BYTES_PADDING] = {PACKED_ABSENT};
    return (slice){value, 1};
}

/* Gathers one cache line of numbers at a time, so that the cache misses of the loads overlap. */
static void gather_numbers(double *destination, const double *values, const uint32_t *rows,
                           uint32_t count) {
    enum {
        GROUP_SIZE = 8
    };
    uint32_t offset = 0;
    for (; count - offset >= GROUP_SIZE; offset += GROUP_SIZE) {
        double group[GROUP_SIZE];
#pragma GCC unroll GROUP_SIZE
        for (size_t i = 0; i < GROUP_SIZE; i++)
            group[i] = values[rows[offset + i]];
        memcpy(destination + offset, group, sizeof group);
    }
    for (; offset < count; offset++)
        destination[offset] = values[rows[offset]];
}

static void gather_slices(slice *destination, const slice *values, const uint32_t *rows,
                          uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            __builtin_prefetch(&values[rows[i + PREFETCH_DISTANCE]]);
        destination[i] = values[rows[i]];
    }
}

void column_copy_items(void *items, const column *source, const uint32_t *rows, uint32_t count) {
    if (!rows)
        memcpy(items, source->numbers, count * column_item_size(source->type));
    else if (source->type == COLUMN_NUMBERS)
        gather_numbers(items, source->numbers, rows, count);
    else
        gather_slices(items, source->slices, rows, count);
}

CPU_CLONES void column_copy_bytes(slice *slices, uint32_t count, byte_arena *arena) {
    size_t total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += slices[i].size;

    char *destination = arena_allocate(arena, total);
    for (uint32_t i = 0; i < count; i++) {
        slice value = slices[i];
        slices[i].data = destination;
        destination = copy_slice(destination, value);
    }
}

slice column_pack_cell(const column *source, uint32_t row, byte_arena *arena) {
    if (source->type == COLUMN_PACKED)
        return source->slices[row];
    if (source->type == COLUMN_NUMBERS) {
        char *packed = arena_allocate(arena, PACKED_NUMBER_SIZE);
        packed_write_number(packed, source->numbers[row]);
        return (slice){packed, PACKED_NUMBER_SIZE};
    }
    slice text = source->slices[row];
    char *packed = arena_allocate(arena, PACKED_HEADER_SIZE + text.size);
    copy_slice(packed_write_header(packed, PACKED_STRING, text.size), text);
    return (slice){packed, PACKED_HEADER_SIZE + text.size};
}
