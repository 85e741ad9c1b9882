/* Encodes keys as inline keys, and implements key_hash.h on top of that encoding. */
#include "operators/key/inline_key.h"

#include "operators/key/key_hash.h"
#include "variant/packed_access.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

constexpr int MAX_INLINE_STRING_SIZE = 11;
constexpr int GROUP_ROWS = 32;

#define KIND(byte) ((uint32_t)(byte) << 24)
#define KIND_NUMBER KIND(0x10)
#define KIND_PRIMITIVE KIND(0x11)
#define KIND_LONG_STRING KIND(0x80)
#define KIND_TABLE KIND(0x81)

/* Indexed by string size: the masks that select the string's bytes, and the kind byte. */
#define LOW_BYTES(count) ((count) >= 8 ? UINT64_MAX : (UINT64_C(1) << 8 * ((count) & 7)) - 1)
#define LAYOUT(size) {LOW_BYTES(size), (uint32_t)LOW_BYTES(MAX_OF((size) - 8, 0)), KIND((size) + 1)}
static const struct string_layout {
    uint64_t word_mask;
    uint32_t tail_mask;
    uint32_t kind;
} string_layouts[MAX_INLINE_STRING_SIZE + 1] = {
    LAYOUT(0), LAYOUT(1), LAYOUT(2), LAYOUT(3), LAYOUT(4),  LAYOUT(5),
    LAYOUT(6), LAYOUT(7), LAYOUT(8), LAYOUT(9), LAYOUT(10), LAYOUT(11),
};

__attribute__((noinline)) static uint64_t compute_fingerprint(const char *data, size_t size) {
    return XXH3_64bits(data, size);
}

static inline inline_key encode_number(double number, uint64_t salt) {
    return inline_key_create(packed_normalize_number(number), KIND_NUMBER, salt);
}

static inline inline_key encode_string(slice text, uint64_t salt) {
    if (__builtin_expect(text.size > MAX_INLINE_STRING_SIZE, 0))
        return inline_key_create(compute_fingerprint(text.data, text.size), KIND_LONG_STRING, salt);
    const struct string_layout *layout = &string_layouts[text.size];
    return inline_key_create(packed_load_u64(text.data) & layout->word_mask,
                             (packed_load_u32(text.data + 8) & layout->tail_mask) | layout->kind,
                             salt);
}

static inline inline_key encode_normalized_key(const char *normalized, size_t size, uint64_t salt) {
    return inline_key_create(compute_fingerprint(normalized, size), KIND_TABLE, salt);
}

static inline_key encode_packed(const char *value, uint64_t salt, byte_buffer *normalized) {
    switch (packed_get_tag(value)) {
    case PACKED_NUMBER:
        return encode_number(packed_get_number(value), salt);
    case PACKED_STRING:
        return encode_string(packed_get_string(value), salt);
    case PACKED_INT64:
    case PACKED_UINT64: {
        uint16_t remainder;
        uint64_t rank = packed_normalize_number(packed_split_integer(value, &remainder));
        return inline_key_create(rank, KIND_NUMBER | remainder, salt);
    }
    case PACKED_NIL:
    case PACKED_NULL:
    case PACKED_FALSE:
    case PACKED_TRUE:
        return inline_key_create(packed_get_tag(value), KIND_PRIMITIVE, salt);
    default:
        normalized->size = 0;
        packed_append_normalized_key(normalized, value);
        return encode_normalized_key(normalized->data, normalized->size, salt);
    }
}

static inline bool is_table(const char *value) {
    return packed_get_tag(value) >= PACKED_NUMBER_LIST;
}

/* Normalizes the whole group before hashing, to avoid store-forwarding stalls. */
static void encode_packed_group(const slice *values, uint32_t count, uint64_t salt,
                                byte_buffer *normalized, inline_key *encoded_keys) {
    size_t ends[GROUP_ROWS + 1] = {};
    normalized->size = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (is_table(values[i].data))
            packed_append_normalized_key(normalized, values[i].data);
        ends[i + 1] = normalized->size;
    }
    for (uint32_t i = 0; i < count; i++)
        encoded_keys[i] =
            is_table(values[i].data)
                ? encode_normalized_key(normalized->data + ends[i], ends[i + 1] - ends[i], salt)
                : encode_packed(values[i].data, salt, normalized);
}

void inline_key_encode_column(const column *keys, uint32_t first, uint32_t count, uint64_t salt,
                              inline_key *encoded_keys) {
    if (keys->type == COLUMN_NUMBERS) {
        const double *numbers = keys->numbers + first;
        for (uint32_t i = 0; i < count; i++)
            encoded_keys[i] = encode_number(numbers[i], salt);
        return;
    }
    const slice *slices = keys->slices + first;
    if (keys->type == COLUMN_STRINGS) {
        for (uint32_t i = 0; i < count; i++)
            encoded_keys[i] = encode_string(slices[i], salt);
        return;
    }
    byte_buffer normalized = {};
    for (uint32_t i = 0; i < count; i += GROUP_ROWS)
        encode_packed_group(slices + i, MIN_OF(count - i, (uint32_t)GROUP_ROWS), salt, &normalized,
                            encoded_keys + i);
    byte_buffer_free(&normalized);
}

uint64_t inline_key_scramble_bits(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

uint64_t inline_key_get_salt(uint32_t level) {
    return inline_key_scramble_bits((uint64_t)level + 1) | 1;
}

/* Unlike a column's cells, `value` has no trailing padding. */
static inline_key encode_unpadded_value(const char *value) {
    char padded[PACKED_HEADER_SIZE + MAX_INLINE_STRING_SIZE + 1] = {};
    if (packed_get_tag(value) == PACKED_STRING && packed_get_count(value) <= MAX_INLINE_STRING_SIZE)
        value = memcpy(padded, value, packed_size(value));
    byte_buffer normalized = {};
    inline_key encoded_key = encode_packed(value, inline_key_get_salt(0), &normalized);
    byte_buffer_free(&normalized);
    return encoded_key;
}

uint64_t key_hash64(const char *packed) {
    inline_key encoded_key = encode_unpadded_value(packed);
    return inline_key_scramble_bits(inline_key_mix(encoded_key.word, encoded_key.tail));
}

uint32_t key_hash(const char *packed) {
    return encode_unpadded_value(packed).hash;
}

uint32_t key_hash_to_partition(const char *packed, uint32_t partition_count) {
    return inline_key_scale_hash(key_hash(packed), partition_count);
}
