/* A packed value is one serialised Lua value: a tag, then a body.
 * Numbers are little-endian and unaligned.
 *
 *   NIL NULL FALSE TRUE   no body
 *   NUMBER                f64
 *   INT64, UINT64         8 bytes
 *   STRING                u32 size, bytes
 *   NUMBER_LIST           u32 count, count * f64            a non-empty list of only numbers
 *   LIST                  u32 count, count values           any other list, and the empty table
 *   MAP                   u32 count, u32 size of the keys, count keys, count values
 *   ROW                   as MAP                            a CSV row
 *   CONVERSION_ERROR      as STRING                         in a ROW, the message to raise when
 *                                                           an unparsable cell is read
 *   ABSENT                no body                           pads a narrow record in a wider batch
 *
 * A MAP is any table whose keys are not 1 to n. Its keys are in sort order, so equal tables pack
 * to equal bytes. A MAP with no entries is JSON's {}, and a NIL value in a MAP is a JSON null
 * field, which keys ignore. A ROW's keys are its file's column names in the file's order, and its
 * empty cells are NIL. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"

typedef enum packed_tag {
    PACKED_NIL,
    PACKED_NULL,
    PACKED_FALSE,
    PACKED_TRUE,
    PACKED_NUMBER,
    PACKED_INT64,
    PACKED_UINT64,
    PACKED_STRING,
    PACKED_NUMBER_LIST,
    PACKED_LIST,
    PACKED_MAP,
    PACKED_ROW,
    PACKED_CONVERSION_ERROR,
    PACKED_ABSENT,
} packed_tag;

/* Sizes in bytes. The C and Lua readers and writers all derive their offsets from these. */
enum {
    PACKED_TAG_SIZE = 1,
    PACKED_DOUBLE_SIZE = sizeof(double),                            /* an item of a NUMBER_LIST */
    PACKED_NUMBER_SIZE = PACKED_TAG_SIZE + PACKED_DOUBLE_SIZE,      /* also INT64 and UINT64 */
    PACKED_HEADER_SIZE = PACKED_TAG_SIZE + sizeof(uint32_t),        /* of a string or a list */
    PACKED_MAP_HEADER_SIZE = PACKED_HEADER_SIZE + sizeof(uint32_t), /* of a MAP or ROW */
};

enum {
    PACKED_MAX_DEPTH = 200,    /* table nesting levels */
    PACKED_MAX_SIZE = 1 << 30, /* bytes in one value */
};

/* Returns the size of `value` in bytes. All functions but packed_validate require well-formed
 * values. */
size_t packed_size(const char *value);

/* Returns true if `value` is null, or a table with a null value at any depth. */
bool packed_contains_null(const char *value);

/* Returns the size of the first value in the untrusted `data`, or 0 if that value is malformed, too
 * deep or longer than `available`. Sets no error. */
size_t packed_validate(const char *data, size_t available);

/* Appends a value that has no body. */
void packed_append_tag(byte_buffer *out, packed_tag tag);

/* Appends the header of a list with `count` items, or of a string with `count` bytes. */
void packed_append_header(byte_buffer *out, packed_tag tag, uint32_t count);

void packed_append_number(byte_buffer *out, double number);

/* `tag` is PACKED_INT64 or PACKED_UINT64. */
void packed_append_integer(byte_buffer *out, packed_tag tag, uint64_t bits);

void packed_append_string(byte_buffer *out, const char *data, uint32_t size);

/* Converts a non-empty LIST of only numbers to a NUMBER_LIST in place. Returns the new size, or
 * `size` if the list is unchanged. */
size_t packed_compact_list(char *list, size_t size);

/* Appends the normalized key of `value`: bytes that are equal exactly when the values are equal
 * keys, and whose memcmp order (shorter first) is the sort order. The encoding is not
 * reversible. */
void packed_append_normalized_key(byte_buffer *out, const char *value);

/* Three-way comparison in the order nil, null, false, true, numbers (NaN last), strings by byte,
 * lists item by item, other tables entry by entry. Returns 0 if `a` and `b` are equal keys. */
int packed_compare(const char *a, const char *b);
