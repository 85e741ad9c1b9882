#include "formats/json/json_decoder.h"

#include "base/memory.h"
#include "formats/json/json_scanner.h"
#include "formats/json/json_string.h"
#include "text/digits.h"
#include "text/number.h"
#include "variant/packed_access.h"

#include <math.h>
#include <stdckdint.h>
#include <stdlib.h>

constexpr int MAX_INSERTION_SORT_ENTRIES = 24;
constexpr int SHORT_COPY_SIZE = 16;

/* An object key, and the byte range of its value in `packed`. */
struct json_entry {
    slice key;
    uint32_t start;
    uint32_t size;
};

/* Like mempcpy, optimised for short padded inputs. May write up to SHORT_COPY_SIZE bytes past the
 * end. */
static inline char *copy_padded(char *out, const char *bytes, size_t size) {
    if (size > SHORT_COPY_SIZE)
        return mempcpy(out, bytes, size);
    memmove(out, bytes, SHORT_COPY_SIZE);
    return out + size;
}

static inline char *write_string(char *out, slice string) {
    return copy_padded(packed_write_header(out, PACKED_STRING, string.size), string.data,
                       string.size);
}

/* Whether [text, end), which rounds to `number`, is an integer beyond 2^53 that fits in 64 bits. */
static bool is_long_integer(const char *text, const char *end, double number, uint64_t *bits) {
    if (fabs(number) < 0x1p53)
        return false;
    bool negative = *text == '-';
    uint64_t magnitude = 0;
    for (text += negative; text < end; text++)
        if (!digits_is_digit(*text) || ckd_mul(&magnitude, magnitude, 10) ||
            ckd_add(&magnitude, magnitude, *text - '0'))
            return false;
    *bits = negative ? -magnitude : magnitude;
    return magnitude > 1ull << 53 && (!negative || magnitude <= 1ull << 63);
}

bool json_to_double(slice text, double *number) {
    uint64_t bits;
    return number_parse(text.data, text.size, number) &&
           !is_long_integer(text.data, text.data + text.size, *number, &bits);
}

/* Each pack_* function decodes the value at `cursor` and returns its end, which is at most `end`.
 */
static const char *pack_value(json_decoder *decoder, const char *cursor, const char *end);

static const char *pack_number(byte_buffer *out, const char *cursor, const char *end) {
    double number;
    uint64_t bits;
    end = number_parse_prefix(cursor, end, &number);
    if (is_long_integer(cursor, end, number, &bits)) {
        packed_append_integer(out, number > 0 && bits > INT64_MAX ? PACKED_UINT64 : PACKED_INT64,
                              bits);
    } else {
        packed_append_number(out, number);
    }
    return end;
}

/* Skips the whitespace and the optional comma or colon before the next token. */
static inline const char *skip_to_token(const char *cursor) {
    cursor = json_skip_space(cursor, true);
    return json_skip_space(cursor + (*cursor == ',' || *cursor == ':'), true);
}

static const char *pack_array(json_decoder *decoder, const char *cursor, const char *end) {
    byte_buffer *out = &decoder->packed;
    size_t start = out->size;
    uint32_t count = 0;
    packed_append_header(out, PACKED_LIST, 0);
    for (cursor = skip_to_token(cursor + 1); *cursor != ']'; count++)
        cursor = skip_to_token(pack_value(decoder, cursor, end));
    packed_write_header(out->data + start, PACKED_LIST, count);
    out->size = start + packed_compact_list(out->data + start, out->size - start);
    return cursor + 1;
}

/* Orders by key, then by position in the text. */
static inline int compare_entries(const void *left, const void *right) {
    const json_entry *a = left, *b = right;
    if (a->key.size > 0 && b->key.size > 0 && a->key.data[0] != b->key.data[0])
        return (uint8_t)a->key.data[0] - (uint8_t)b->key.data[0];
    int order = packed_compare_bytes(a->key, b->key);
    return order ? order : (a->start > b->start) - (a->start < b->start);
}

static void sort_entries(json_entry *entries, size_t count) {
    if (count > MAX_INSERTION_SORT_ENTRIES) {
        qsort(entries, count, sizeof *entries, compare_entries);
        return;
    }
    for (size_t next = 1, i; next < count; next++) {
        json_entry entry = entries[next];
        for (i = next; i > 0 && compare_entries(&entries[i - 1], &entry) > 0; i--)
            entries[i] = entries[i - 1];
        entries[i] = entry;
    }
}

/* Keeps the last entry of each run of equal keys, and returns the new count. */
static size_t remove_duplicate_keys(json_entry *entries, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || entries[i].key.size != entries[i + 1].key.size ||
            packed_compare_bytes(entries[i].key, entries[i + 1].key) != 0)
            entries[kept++] = entries[i];
    return kept;
}

/* Replaces the entries' values, stored from offset `start` on, with a packed map. */
static void assemble_map(byte_buffer *out, size_t start, const json_entry *entries, size_t count) {
    uint32_t keys_size = 0;
    for (size_t i = 0; i < count; i++)
        keys_size += PACKED_HEADER_SIZE + entries[i].key.size;
    char *map = byte_buffer_reserve(out, PACKED_MAP_HEADER_SIZE + keys_size + out->size - start);
    char *cursor = packed_write_map_header(map, PACKED_MAP, (uint32_t)count, keys_size);
    for (size_t i = 0; i < count; i++)
        cursor = write_string(cursor, entries[i].key);
    for (size_t i = 0; i < count; i++)
        cursor = copy_padded(cursor, out->data + entries[i].start, entries[i].size);
    memmove(out->data + start, map, (size_t)(cursor - map));
    out->size = start + (size_t)(cursor - map);
}

static const char *pack_object(json_decoder *decoder, const char *cursor, const char *end) {
    byte_buffer *out = &decoder->packed;
    size_t start = out->size, first = decoder->count;
    RESERVE(decoder->entries, decoder->capacity, first + 1);
    for (cursor = skip_to_token(cursor + 1); *cursor != '}';) {
        json_entry entry = {json_read_string(&cursor, decoder->arena), (uint32_t)out->size, 0};
        cursor = skip_to_token(pack_value(decoder, skip_to_token(cursor), end));
        entry.size = (uint32_t)out->size - entry.start;
        if (entry.size == PACKED_TAG_SIZE && out->data[entry.start] == PACKED_NULL)
            out->data[entry.start] = PACKED_NIL;
        if (decoder->count == decoder->capacity)
            RESERVE(decoder->entries, decoder->capacity, decoder->count + 1);
        decoder->entries[decoder->count++] = entry;
    }
    json_entry *entries = decoder->entries + first;
    sort_entries(entries, decoder->count - first);
    assemble_map(out, start, entries, remove_duplicate_keys(entries, decoder->count - first));
    decoder->count = first;
    return cursor + 1;
}

static const char *pack_keyword(byte_buffer *out, const char *cursor) {
    bool negative = *cursor == '-';
    switch (cursor[negative]) {
    case 't':
        packed_append_tag(out, PACKED_TRUE);
        return cursor + strlen("true");
    case 'f':
        packed_append_tag(out, PACKED_FALSE);
        return cursor + strlen("false");
    case 'n':
        packed_append_tag(out, PACKED_NULL);
        return cursor + strlen("null");
    case 'N':
        packed_append_number(out, NAN);
        return cursor + strlen("NaN");
    default:
        packed_append_number(out, negative ? -INFINITY : INFINITY);
        return cursor + negative + strlen("Infinity");
    }
}

static const char *pack_value(json_decoder *decoder, const char *cursor, const char *end) {
    if (*cursor == '"') {
        slice string = json_read_string(&cursor, decoder->arena);
        write_string(byte_buffer_reserve(&decoder->packed, PACKED_HEADER_SIZE + string.size),
                     string);
        decoder->packed.size += PACKED_HEADER_SIZE + string.size;
        return cursor;
    }
    if (digits_is_digit(cursor[*cursor == '-']))
        return pack_number(&decoder->packed, cursor, end);
    if (*cursor == '{')
        return pack_object(decoder, cursor, end);
    return *cursor == '[' ? pack_array(decoder, cursor, end)
                          : pack_keyword(&decoder->packed, cursor);
}

slice json_decode(json_decoder *decoder, slice text, byte_arena *arena) {
    byte_buffer *packed = &decoder->packed;
    decoder->arena = arena;
    packed->size = 0;
    pack_value(decoder, text.data, text.data + text.size);
    char *kept = memcpy(arena_allocate(arena, packed->size), packed->data, packed->size);
    return (slice){kept, (uint32_t)packed->size};
}

void json_decoder_free(json_decoder *decoder) {
    byte_buffer_free(&decoder->packed);
    free(decoder->entries);
}
