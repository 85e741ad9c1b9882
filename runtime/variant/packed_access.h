/* The inline primitives that all C code uses to read and write the layouts in packed.h. */
#pragma once

#include "variant/packed.h"

#include <string.h>

static inline packed_tag packed_get_tag(const char *value) {
    return (packed_tag)(uint8_t)value[0];
}

static inline uint32_t packed_load_u32(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint64_t packed_load_u64(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline double packed_load_double(const char *bytes) {
    double number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

static inline double packed_get_number(const char *value) {
    return packed_load_double(value + PACKED_TAG_SIZE);
}

/* Returns a string's size or a table's item count. */
static inline uint32_t packed_get_count(const char *value) {
    return packed_load_u32(value + PACKED_TAG_SIZE);
}

static inline slice packed_get_string(const char *value) {
    return (slice){value + PACKED_HEADER_SIZE, packed_get_count(value)};
}

/* Returns the bits of an INT64 or UINT64. */
static inline uint64_t packed_get_integer(const char *value) {
    return packed_load_u64(value + PACKED_TAG_SIZE);
}

/* Returns the first value of a MAP or ROW. */
static inline const char *packed_get_map_values(const char *map) {
    return map + PACKED_MAP_HEADER_SIZE + packed_load_u32(map + PACKED_HEADER_SIZE);
}

/* Each packed_write function returns the end of the bytes that it wrote. */
static inline char *packed_write_header(char *out, packed_tag tag, uint32_t count) {
    out[0] = (char)tag;
    memcpy(out + PACKED_TAG_SIZE, &count, sizeof count);
    return out + PACKED_HEADER_SIZE;
}

/* `tag` is PACKED_MAP or PACKED_ROW. `keys_size` is the total size of the packed keys. */
static inline char *packed_write_map_header(char *out, packed_tag tag, uint32_t count,
                                            uint32_t keys_size) {
    memcpy(packed_write_header(out, tag, count), &keys_size, sizeof keys_size);
    return out + PACKED_MAP_HEADER_SIZE;
}

/* `tag` is PACKED_STRING or PACKED_CONVERSION_ERROR. */
static inline char *packed_write_string(char *out, packed_tag tag, slice text) {
    out = packed_write_header(out, tag, text.size);
    memcpy(out, text.data, text.size);
    return out + text.size;
}

/* `tag` is PACKED_INT64 or PACKED_UINT64. */
static inline char *packed_write_integer(char *out, packed_tag tag, uint64_t bits) {
    out[0] = (char)tag;
    memcpy(out + PACKED_TAG_SIZE, &bits, sizeof bits);
    return out + PACKED_NUMBER_SIZE;
}

static inline char *packed_write_number(char *out, double number) {
    out[0] = PACKED_NUMBER;
    memcpy(out + PACKED_TAG_SIZE, &number, sizeof number);
    return out + PACKED_NUMBER_SIZE;
}

/* Writes an item of a NUMBER_LIST. */
static inline char *packed_write_double(char *out, double number) {
    memcpy(out, &number, sizeof number);
    return out + sizeof number;
}

/* Maps `number` to an unsigned integer with the same order as a key: -0 equals 0, NaN is last. */
static inline uint64_t packed_normalize_number(double number) {
    uint64_t bits;
    number += 0.0; /* turns -0 into 0 */
    memcpy(&bits, &number, sizeof bits);
    bits ^= (uint64_t)((int64_t)bits >> 63) | (UINT64_C(1) << 63);
    return number != number ? UINT64_MAX : bits;
}

/* Compares lexicographically by byte: the order of strings and of normalized keys. */
static inline int packed_compare_bytes(slice a, slice b) {
    int order = memcmp(a.data, b.data, MIN_OF(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

/* Returns the largest double not above an INT64 or UINT64, and sets `*remainder` to the
 * difference. */
double packed_split_integer(const char *value, uint16_t *remainder);
