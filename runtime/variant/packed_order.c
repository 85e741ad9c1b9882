/* The normalized key encoding, which defines key equality and sort order. A normalized key is a
 * type byte, then:
 *
 *   number   packed_normalize_number, big-endian; for an integer between two doubles, then ESCAPE
 *            and the remainder
 *   string   the bytes, with ESCAPE after each zero, then END
 *   list     the items, then END
 *   map      key, value, key, value... in key order, then END
 *
 * END is below every type byte and ESCAPE above, so a prefix sorts first. Object files store hashes
 * of normalized keys, so the encoding must never change. */
#include "base/memory.h"
#include "variant/packed_access.h"

#include <stdlib.h>

enum {
    MARKER_END,
    MARKER_NIL,
    MARKER_NULL,
    MARKER_FALSE,
    MARKER_TRUE,
    MARKER_NUMBER,
    MARKER_STRING,
    MARKER_LIST,
    MARKER_MAP,
    MARKER_CONVERSION_ERROR,
    MARKER_ESCAPE = 0xff,
};

typedef struct row_cell {
    const char *name;
    const char *value;
} row_cell;

static const char *append_value(byte_buffer *out, const char *value);

static inline char *extend_buffer(byte_buffer *out, size_t size) {
    if (size > out->capacity - out->size)
        byte_buffer_reserve(out, size);
    out->size += size;
    return out->data + out->size - size;
}

static void append_byte(byte_buffer *out, int byte) {
    *extend_buffer(out, 1) = (char)byte;
}

static void append_number(byte_buffer *out, double number) {
    uint64_t normalized = __builtin_bswap64(packed_normalize_number(number));
    char *start = extend_buffer(out, 1 + sizeof normalized);
    start[0] = MARKER_NUMBER;
    memcpy(start + 1, &normalized, sizeof normalized);
}

double packed_split_integer(const char *value, uint16_t *remainder) {
    constexpr int EXCESS_BITS = 64 - 53;
    uint64_t bits = packed_get_integer(value);
    bool negative = packed_get_tag(value) == PACKED_INT64 && (int64_t)bits < 0;
    int leading_zeros = __builtin_clzll((negative ? -bits : bits) | 1);
    uint64_t remainder_mask = (UINT64_C(1) << MAX_OF(EXCESS_BITS - leading_zeros, 0)) - 1;
    *remainder = (uint16_t)(bits & remainder_mask);
    return negative ? (double)(int64_t)(bits & ~remainder_mask) : (double)(bits & ~remainder_mask);
}

static void append_integer(byte_buffer *out, const char *value) {
    uint16_t remainder;
    append_number(out, packed_split_integer(value, &remainder));
    if (remainder) {
        append_byte(out, MARKER_ESCAPE);
        append_byte(out, remainder >> 8);
        append_byte(out, remainder & 0xff);
    }
}

static inline bool has_zero_byte(uint64_t word) {
    return (word - UINT64_C(0x0101010101010101)) & ~word & UINT64_C(0x8080808080808080);
}

/* Copies `text` word by word. Returns false if `text` contains a zero byte or is under 4 bytes. */
static inline bool try_copy_unescaped(char *out, slice text) {
    if (text.size < sizeof(uint32_t))
        return false;
    if (text.size < sizeof(uint64_t)) {
        size_t last = text.size - sizeof(uint32_t);
        uint32_t head = packed_load_u32(text.data), tail = packed_load_u32(text.data + last);
        memcpy(out, &head, sizeof head);
        memcpy(out + last, &tail, sizeof tail);
        return !has_zero_byte((uint64_t)head << 32 | tail);
    }
    bool has_zero = false;
    for (size_t next = 0; next < text.size; next += sizeof(uint64_t)) {
        size_t offset = MIN_OF(next, text.size - sizeof(uint64_t));
        uint64_t word = packed_load_u64(text.data + offset);
        memcpy(out + offset, &word, sizeof word);
        has_zero |= has_zero_byte(word);
    }
    return !has_zero;
}

__attribute__((always_inline)) static inline const char *append_string(byte_buffer *out, int marker,
                                                                       slice text) {
    char *next = extend_buffer(out, (size_t)text.size + 2);
    *next++ = (char)marker;
    if (try_copy_unescaped(next, text)) {
        next[text.size] = MARKER_END;
        return text.data + text.size;
    }
    for (uint32_t i = 0; i < text.size; i++) {
        *next++ = text.data[i];
        if (__builtin_expect(text.data[i] == 0, 0)) {
            next = extend_buffer(out, 1) - (text.size - i);
            *next++ = (char)MARKER_ESCAPE;
        }
    }
    *next = MARKER_END;
    return text.data + text.size;
}

/* As append_value, with strings and numbers inlined. */
__attribute__((always_inline)) static inline const char *append_item(byte_buffer *out,
                                                                     const char *value) {
    if (packed_get_tag(value) == PACKED_STRING)
        return append_string(out, MARKER_STRING, packed_get_string(value));
    if (packed_get_tag(value) != PACKED_NUMBER)
        return append_value(out, value);
    append_number(out, packed_get_number(value));
    return value + PACKED_NUMBER_SIZE;
}

static const char *append_list(byte_buffer *out, const char *list) {
    const char *item = list + PACKED_HEADER_SIZE;
    append_byte(out, MARKER_LIST);
    for (uint32_t remaining = packed_get_count(list); remaining > 0; remaining--) {
        if (packed_get_tag(list) == PACKED_LIST) {
            item = append_item(out, item);
        } else {
            append_number(out, packed_load_double(item));
            item += sizeof(double);
        }
    }
    append_byte(out, MARKER_END);
    return item;
}

/* An empty map equals the empty list. */
static void append_map_marker(byte_buffer *out, uint32_t count) {
    append_byte(out, count ? MARKER_MAP : MARKER_LIST);
}

/* Omits null fields, which the equivalent Lua table does not have. */
static const char *append_map(byte_buffer *out, const char *map) {
    const char *key = map + PACKED_MAP_HEADER_SIZE;
    const char *value = packed_get_map_values(map);
    size_t start = out->size;
    append_byte(out, MARKER_MAP);
    for (uint32_t remaining = packed_get_count(map); remaining > 0; remaining--) {
        if (packed_get_tag(value) == PACKED_NIL) {
            key += packed_size(key);
            value += PACKED_TAG_SIZE;
            continue;
        }
        key = append_item(out, key);
        value = append_item(out, value);
    }
    if (out->size == start + 1) {
        out->size = start;
        append_map_marker(out, 0);
    }
    append_byte(out, MARKER_END);
    return value;
}

static int compare_cell_names(const void *a, const void *b) {
    return packed_compare_bytes(packed_get_string(((const row_cell *)a)->name),
                                packed_get_string(((const row_cell *)b)->name));
}

static const char *append_row(byte_buffer *out, const char *row) {
    row_cell *cells = memory_allocate(packed_get_count(row) * sizeof *cells);
    row_cell cell = {row + PACKED_MAP_HEADER_SIZE, packed_get_map_values(row)};
    uint32_t count = 0;
    for (uint32_t remaining = packed_get_count(row); remaining > 0; remaining--) {
        if (packed_get_tag(cell.value) != PACKED_NIL)
            cells[count++] = cell;
        cell.name += packed_size(cell.name);
        cell.value += packed_size(cell.value);
    }
    qsort(cells, count, sizeof *cells, compare_cell_names);
    append_map_marker(out, count);
    for (uint32_t i = 0; i < count; i++) {
        append_value(out, cells[i].name);
        append_value(out, cells[i].value);
    }
    append_byte(out, MARKER_END);
    free(cells);
    return cell.value;
}

/* Appends the normalized key of `value`, and returns the end of `value`. */
static const char *append_value(byte_buffer *out, const char *value) {
    switch (packed_get_tag(value)) {
    case PACKED_NUMBER:
        append_number(out, packed_get_number(value));
        return value + PACKED_NUMBER_SIZE;
    case PACKED_INT64:
    case PACKED_UINT64:
        append_integer(out, value);
        return value + PACKED_NUMBER_SIZE;
    case PACKED_STRING:
        return append_string(out, MARKER_STRING, packed_get_string(value));
    case PACKED_CONVERSION_ERROR:
        return append_string(out, MARKER_CONVERSION_ERROR, packed_get_string(value));
    case PACKED_NUMBER_LIST:
    case PACKED_LIST:
        return append_list(out, value);
    case PACKED_MAP:
        return append_map(out, value);
    case PACKED_ROW:
        return append_row(out, value);
    case PACKED_NULL:
    case PACKED_FALSE:
    case PACKED_TRUE:
        append_byte(out, MARKER_NULL + (int)packed_get_tag(value) - PACKED_NULL);
        return value + 1;
    default:
        append_byte(out, MARKER_NIL);
        return value + 1;
    }
}

void packed_append_normalized_key(byte_buffer *out, const char *value) {
    append_value(out, value);
}

static int compare_normalized_keys(const char *a, const char *b) {
    byte_buffer keys = {};
    byte_buffer_reserve(&keys, 128);
    append_value(&keys, a);
    size_t first_size = keys.size;
    append_value(&keys, b);
    int order =
        packed_compare_bytes((slice){keys.data, (uint32_t)first_size},
                             (slice){keys.data + first_size, (uint32_t)(keys.size - first_size)});
    byte_buffer_free(&keys);
    return order;
}

int packed_compare(const char *a, const char *b) {
    if (packed_get_tag(a) == PACKED_STRING && packed_get_tag(b) == PACKED_STRING)
        return packed_compare_bytes(packed_get_string(a), packed_get_string(b));
    if (packed_get_tag(a) == PACKED_NUMBER && packed_get_tag(b) == PACKED_NUMBER) {
        uint64_t left = packed_normalize_number(packed_get_number(a));
        uint64_t right = packed_normalize_number(packed_get_number(b));
        return (left > right) - (left < right);
    }
    return compare_normalized_keys(a, b);
}
