/* Each scan_* function takes the start of a grammar element, and returns its end or nullptr. */
#include "formats/json/json_scanner.h"

#include "base/memory.h"
#include "formats/json/json_string.h"
#include "text/digits.h"
#include "text/utf8.h"
#include "variant/packed.h"

#include <stdlib.h>

/* The size of an escaped surrogate pair. If it is truncated, the error position is its start. */
constexpr int MAX_TOKEN_SIZE = 12;

const char *json_scan_fail(json_scanner *scanner, const char *error_position,
                           const char *error_message) {
    scanner->error_position = error_position;
    scanner->error_message = error_message;
    return nullptr;
}

bool json_scan_may_be_truncated(const json_scanner *scanner, const char *end) {
    return end - scanner->error_position <= MAX_TOKEN_SIZE;
}

static const char *scan_string_slow(json_scanner *scanner, const char *cursor) {
    for (; *cursor != '"'; cursor = json_skip_plain(cursor)) {
        uint32_t code_point;
        if (*cursor == '\\') {
            const char *end = json_read_escape(cursor, &code_point);
            if (!end)
                return json_scan_fail(scanner, cursor,
                                      "this escape is malformed, or half of a surrogate pair");
            cursor = end;
        } else if ((uint8_t)*cursor < ' ') {
            return json_scan_fail(scanner, cursor,
                                  "expected a closing quote, or an escape such as \\n for a "
                                  "control character");
        }
        for (uint32_t size; (uint8_t)*cursor >= 0x80; cursor += size) {
            size = utf8_character_size(cursor, BYTES_PADDING);
            if (size == 0)
                return json_scan_fail(scanner, cursor,
                                      "this text is not UTF-8; name its encoding, as in encoding "
                                      "= \"windows-1252\"");
        }
    }
    return cursor + 1;
}

static inline const char *scan_string(json_scanner *scanner, const char *cursor) {
    cursor = json_skip_plain(cursor + 1);
    return *cursor == '"' ? cursor + 1 : scan_string_slow(scanner, cursor);
}

static inline const char *scan_digits(json_scanner *scanner, const char *cursor) {
    if (!digits_is_digit(*cursor))
        return json_scan_fail(scanner, cursor, "expected a digit");
    uint64_t non_digit_mask;
    while (!(non_digit_mask = digits_find_non_digits(digits_load(cursor))))
        cursor += sizeof non_digit_mask;
    return cursor + __builtin_ctzll(non_digit_mask) / 8;
}

static inline const char *scan_magnitude(json_scanner *scanner, const char *cursor) {
    if (cursor[0] == '0' && digits_is_digit(cursor[1]))
        return json_scan_fail(scanner, cursor,
                              "a number cannot have a leading zero; put it in quotes");
    cursor = scan_digits(scanner, cursor);
    if (cursor && *cursor == '.')
        cursor = scan_digits(scanner, cursor + 1);
    if (cursor && (*cursor | 0x20) == 'e')
        cursor = scan_digits(scanner, cursor + 1 + (cursor[1] == '-' || cursor[1] == '+'));
    return cursor;
}

static inline const char *scan_keyword(json_scanner *scanner, const char *cursor,
                                       const char *word) {
    return memcmp(cursor, word, strlen(word)) == 0
               ? cursor + strlen(word)
               : json_scan_fail(scanner, cursor, "expected a value");
}

static const char *scan_container(json_scanner *scanner, const char *cursor, int depth);

__attribute__((always_inline)) static inline const char *scan_value(json_scanner *scanner,
                                                                    const char *cursor, int depth) {
    if (*cursor == '"')
        return scan_string(scanner, cursor);
    if (digits_is_digit(*cursor))
        return scan_magnitude(scanner, cursor);
    switch (*cursor) {
    case '{':
    case '[':
        return scan_container(scanner, cursor, depth + 1);
    case '-':
        return cursor[1] == 'I' ? scan_keyword(scanner, cursor, "-Infinity")
                                : scan_magnitude(scanner, cursor + 1);
    case 't':
        return scan_keyword(scanner, cursor, "true");
    case 'f':
        return scan_keyword(scanner, cursor, "false");
    case 'N':
        return scan_keyword(scanner, cursor, "NaN");
    case 'I':
        return scan_keyword(scanner, cursor, "Infinity");
    default:
        return scan_keyword(scanner, cursor, "null");
    }
}

static inline void add_member(json_scanner *scanner, json_member member) {
    if (scanner->count == scanner->capacity)
        RESERVE(scanner->members, scanner->capacity, scanner->count + 1);
    scanner->members[scanner->count++] = member;
}

static inline const char *scan_member(json_scanner *scanner, const char *cursor, int depth) {
    if (*cursor != '"')
        return json_scan_fail(scanner, cursor, "expected a key in double quotes");
    const char *key_end = json_skip_plain(cursor + 1);
    slice key = {cursor + 1, (uint32_t)(key_end - cursor - 1)};
    if (*key_end == '"') {
        cursor = key_end + 1;
    } else {
        if (!scan_string_slow(scanner, key_end))
            return nullptr;
        key = json_read_string(&cursor, &scanner->keys);
    }
    cursor = json_skip_space(cursor, scanner->multiline);
    if (*cursor != ':')
        return json_scan_fail(scanner, cursor, "expected a colon");
    const char *value = json_skip_space(cursor + 1, scanner->multiline);
    cursor = scan_value(scanner, value, depth);
    if (cursor && depth == 1)
        add_member(scanner, (json_member){key, {value, (uint32_t)(cursor - value)}});
    return cursor;
}

static const char *scan_container(json_scanner *scanner, const char *cursor, int depth) {
    static_assert(PACKED_MAX_DEPTH == 200, "the message states the limit");
    if (depth > PACKED_MAX_DEPTH)
        return json_scan_fail(scanner, cursor, "this is nested beyond the limit of 200 levels");
    const bool is_object = *cursor == '{', multiline = scanner->multiline;
    const char closing_bracket = is_object ? '}' : ']';
    cursor = json_skip_space(cursor + 1, multiline);
    if (*cursor == closing_bracket)
        return cursor + 1;
    while ((cursor = is_object ? scan_member(scanner, cursor, depth)
                               : scan_value(scanner, cursor, depth))) {
        cursor = json_skip_space(cursor, multiline);
        if (*cursor == closing_bracket)
            return cursor + 1;
        if (*cursor != ',')
            return json_scan_fail(scanner, cursor,
                                  is_object ? "expected a comma or }" : "expected a comma or ]");
        cursor = json_skip_space(cursor + 1, multiline);
    }
    return nullptr;
}

const char *json_scan_record(json_scanner *scanner, const char *text) {
    return scan_value(scanner, text, 0);
}

void json_scanner_free(json_scanner *scanner) {
    free(scanner->members);
    arena_free(&scanner->keys);
}
