#include "storage/column_codec.h"

#include "base/cpu.h"
#include "base/switches.h"
#include "vector/column_copy.h"

typedef struct column_header {
    uint8_t type;
    uint8_t item_size;
    uint8_t zeros[6];
    union {
        double base_number;
        uint64_t base_size;
    };
} column_header;

/* A double from 2^52 to 2^53 holds an integer in its low bits, so adding ROUNDING_BIAS converts a
 * number within MAX_INTEGER_MAGNITUDE to an integer, with no cast that could overflow. */
constexpr double ROUNDING_BIAS = 0x1.8p52;
constexpr int64_t MAX_INTEGER_MAGNITUDE = (int64_t)1 << 50;

static inline int64_t get_double_bits(double number) {
    int64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

/* Appends and returns `size` uninitialized bytes, followed by zero padding for alignment. */
static void *append_aligned(byte_buffer *body, size_t size) {
    char *bytes = byte_buffer_reserve(body, frame_align(size));
    memset(bytes + size, 0, FRAME_ALIGNMENT);
    body->size += frame_align(size);
    return bytes;
}

static uint8_t choose_offset_size(uint32_t span) {
    if (span > UINT8_MAX)
        return span > UINT16_MAX ? sizeof(uint32_t) : sizeof(uint16_t);
    return span ? sizeof(uint8_t) : 0;
}

CPU_CLONES static void append_offsets(byte_buffer *body, const uint32_t *restrict values,
                                      uint32_t count, uint32_t min, uint8_t item_size) {
    void *restrict items = append_aligned(body, (size_t)count * item_size);
    if (item_size == sizeof(uint8_t)) {
        for (uint32_t i = 0; i < count; i++)
            ((uint8_t *)items)[i] = (uint8_t)(values[i] - min);
    } else if (item_size == sizeof(uint16_t)) {
        for (uint32_t i = 0; i < count; i++)
            ((uint16_t *)items)[i] = (uint16_t)(values[i] - min);
    } else if (item_size == sizeof(uint32_t)) {
        for (uint32_t i = 0; i < count; i++)
            ((uint32_t *)items)[i] = values[i] - min;
    }
}

typedef struct value_range {
    uint32_t min;
    uint32_t max;
} value_range;

CPU_CLONES static value_range compute_range(const uint32_t *values, uint32_t count) {
    uint32_t min = UINT32_MAX;
    uint32_t max = 0;
    for (uint32_t i = 0; i < count; i++) {
        min = MIN_OF(min, values[i]);
        max = MAX_OF(max, values[i]);
    }
    return (value_range){min, max};
}

/* Offsets are measured from this far below the first number, so that they are never negative. */
constexpr int64_t OFFSET_BIAS = (int64_t)1 << 30;

/* Writes `number - numbers[0] + OFFSET_BIAS` for each number. Fails unless all are integers, none
 * is -0, and the results fit in 31 bits. */
CPU_CLONES static bool compute_offsets(const double *restrict numbers, uint32_t count,
                                       uint32_t *restrict offsets) {
    double first = numbers[0];
    if (!(first > (double)-MAX_INTEGER_MAGNITUDE && first < (double)MAX_INTEGER_MAGNITUDE) ||
        first != (double)(int64_t)first)
        return false;

    uint64_t origin = (uint64_t)(get_double_bits(first + ROUNDING_BIAS) - OFFSET_BIAS);
    uint64_t invalid_bits = 0;
    for (uint32_t i = 0; i < count; i++) {
        double shifted = numbers[i] + ROUNDING_BIAS;
        uint64_t offset = (uint64_t)get_double_bits(shifted) - origin;
        invalid_bits |= (offset >> 31) | (uint64_t)(get_double_bits(shifted - ROUNDING_BIAS) ^
                                                    get_double_bits(numbers[i]));
        offsets[i] = (uint32_t)offset;
    }
    return invalid_bits == 0;
}

static bool is_constant(const double *numbers, uint32_t count) {
    return memcmp(numbers, numbers + 1, (count - 1) * sizeof *numbers) == 0;
}

static bool narrowing_is_on() {
    static thread_local enum {
        UNKNOWN,
        ON,
        OFF
    } state;
    if (state == UNKNOWN)
        state = switch_is_on("narrow_numbers") ? ON : OFF;
    return state == ON;
}

static void encode_numbers(byte_buffer *body, const double *numbers, uint32_t count) {
    column_header header = {.type = COLUMN_NUMBERS};
    uint32_t offsets[BATCH_ROWS];
    if (narrowing_is_on() && is_constant(numbers, count)) {
        header.base_number = numbers[0];
        byte_buffer_append(body, &header, sizeof header);
    } else if (narrowing_is_on() && compute_offsets(numbers, count, offsets)) {
        switch_record_use("narrow_numbers");
        value_range range = compute_range(offsets, count);
        header.item_size = choose_offset_size(range.max - range.min);
        header.base_number = numbers[0] + (double)(range.min - OFFSET_BIAS);
        byte_buffer_append(body, &header, sizeof header);
        append_offsets(body, offsets, count, range.min, header.item_size);
    } else {
        header.item_size = sizeof(double);
        byte_buffer_append(body, &header, sizeof header);
        byte_buffer_append(body, numbers, count * sizeof(double));
    }
}

CPU_CLONES static void append_bytes(byte_buffer *body, const slice *slices, uint32_t count,
                                    size_t total) {
    char *destination = append_aligned(body, total);
    for (uint32_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count) {
            slice ahead = slices[i + PREFETCH_DISTANCE];
            __builtin_prefetch(ahead.data);
            __builtin_prefetch(ahead.data + ahead.size);
        }
        destination = copy_slice(destination, slices[i]);
    }
    memset(destination, 0, FRAME_ALIGNMENT);
}

static void encode_slices(byte_buffer *body, const column *values, uint32_t count) {
    uint32_t sizes[BATCH_ROWS];
    size_t total = 0;
    for (uint32_t i = 0; i < count; i++) {
        sizes[i] = values->slices[i].size;
        total += sizes[i];
    }
    value_range range = compute_range(sizes, count);
    column_header header = {
        .type = (uint8_t)values->type,
        .item_size = choose_offset_size(range.max - range.min),
        .base_size = range.min,
    };
    byte_buffer_append(body, &header, sizeof header);
    append_offsets(body, sizes, count, range.min, header.item_size);
    append_bytes(body, values->slices, count, total);
}

void column_encode(byte_buffer *body, const column *values, uint32_t count) {
    if (count == 0)
        unreachable();
    if (values->type == COLUMN_NUMBERS)
        encode_numbers(body, values->numbers, count);
    else
        encode_slices(body, values, count);
}

/* Consumes `size` bytes and their padding from `remaining`. Returns nullptr if too few remain. */
static const char *consume_bytes(slice *remaining, uint64_t size) {
    if (size > remaining->size || frame_align(size) > remaining->size)
        return nullptr;
    const char *bytes = remaining->data;
    remaining->data += frame_align(size);
    remaining->size -= (uint32_t)frame_align(size);
    return bytes;
}

/* Returns the offsets as uint32_t: `items` if they have that size, and otherwise `widened`. */
CPU_CLONES static const uint32_t *widen_offsets(const void *restrict items, uint32_t count,
                                                uint8_t item_size, uint32_t *restrict widened) {
    if (item_size == sizeof(uint32_t))
        return items;
    if (item_size == sizeof(uint16_t)) {
        for (uint32_t i = 0; i < count; i++)
            widened[i] = ((const uint16_t *)items)[i];
    } else if (item_size == sizeof(uint8_t)) {
        for (uint32_t i = 0; i < count; i++)
            widened[i] = ((const uint8_t *)items)[i];
    } else {
        memset(widened, 0, count * sizeof *widened);
    }
    return widened;
}

CPU_CLONES static void decode_numbers(column_header header, const uint32_t *restrict offsets,
                                      uint32_t count, double *restrict numbers) {
    if (header.item_size == 0) {
        for (uint32_t i = 0; i < count; i++)
            numbers[i] = header.base_number;
    } else {
        for (uint32_t i = 0; i < count; i++)
            numbers[i] = header.base_number + (int32_t)offsets[i];
    }
}

static bool decode_slices(column_header header, const uint32_t *restrict offsets, uint32_t count,
                          slice *remaining, slice *restrict slices) {
    if (header.base_size > UINT32_MAX)
        return false;
    uint64_t total = header.base_size * count;
    for (uint32_t i = 0; i < count; i++)
        total += offsets[i];
    const char *bytes = consume_bytes(remaining, total);
    if (!bytes)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        slices[i] = (slice){bytes, (uint32_t)header.base_size + offsets[i]};
        bytes += slices[i].size;
    }
    return true;
}

static bool is_valid_header(column_header header) {
    uint8_t max_item_size = header.type == COLUMN_NUMBERS ? sizeof(double) : sizeof(uint32_t);
    return header.type <= COLUMN_PACKED && header.item_size <= max_item_size &&
           (header.item_size & (header.item_size - 1)) == 0;
}

bool column_decode(slice *remaining, uint32_t count, byte_buffer *items, column *values) {
    const column_header *header = (const column_header *)consume_bytes(remaining, sizeof *header);
    if (!header || !is_valid_header(*header))
        return false;
    const char *stored = consume_bytes(remaining, (uint64_t)count * header->item_size);
    if (!stored)
        return false;

    *values = (column){.type = header->type, .numbers = (const double *)stored};
    if (header->item_size == sizeof(double))
        return true;

    uint32_t widened[BATCH_ROWS];
    const uint32_t *offsets = widen_offsets(stored, count, header->item_size, widened);
    void *decoded = byte_buffer_reserve(items, count * column_item_size(values->type));
    values->numbers = decoded;
    if (values->type != COLUMN_NUMBERS)
        return decode_slices(*header, offsets, count, remaining, decoded);
    decode_numbers(*header, offsets, count, decoded);
    return true;
}
