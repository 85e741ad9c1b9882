#include "formats/json/json_string.h"

#include "text/digits.h"
#include "text/utf8.h"

constexpr int UNICODE_ESCAPE_SIZE = 6;
constexpr int INVALID_CODE_UNIT = 0x10000;
constexpr int HIGH_SURROGATE = 0xD800;
constexpr int LOW_SURROGATE = 0xDC00;
constexpr int SURROGATE_COUNT = 0x400;

/* Returns the UTF-16 code unit of an escape such as \u00e9, or INVALID_CODE_UNIT. */
static uint32_t read_code_unit(const char *text) {
    if (text[0] != '\\' || text[1] != 'u')
        return INVALID_CODE_UNIT;
    uint32_t unit = 0;
    for (int i = 2; i < UNICODE_ESCAPE_SIZE; i++) {
        unsigned letter = (unsigned)((text[i] | 0x20) - 'a');
        if (!digits_is_digit(text[i]) && letter > 5)
            return INVALID_CODE_UNIT;
        unit = unit << 4 | (digits_is_digit(text[i]) ? (unsigned)(text[i] - '0') : letter + 10);
    }
    return unit;
}

const char *json_read_escape(const char *text, uint32_t *code_point) {
    static const char short_escapes[UINT8_MAX + 1] = {
        ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
        ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',
    };
    *code_point = (uint32_t)short_escapes[(uint8_t)text[1]];
    if (*code_point)
        return text + 2;
    uint32_t unit = *code_point = read_code_unit(text);
    if (unit == INVALID_CODE_UNIT || unit - LOW_SURROGATE < SURROGATE_COUNT)
        return nullptr;
    text += UNICODE_ESCAPE_SIZE;
    if (unit - HIGH_SURROGATE >= SURROGATE_COUNT)
        return text;
    uint32_t low = read_code_unit(text) - LOW_SURROGATE;
    *code_point = 0x10000 + (unit - HIGH_SURROGATE) * SURROGATE_COUNT + low;
    return low < SURROGATE_COUNT ? text + UNICODE_ESCAPE_SIZE : nullptr;
}

static slice unescape_string(const char *text, const char *end, byte_arena *arena) {
    char *start = arena_allocate(arena, (size_t)(end - text)), *out = start;
    for (const char *escape; (escape = memchr(text, '\\', (size_t)(end - text)));) {
        uint32_t code_point;
        out = mempcpy(out, text, (size_t)(escape - text));
        text = json_read_escape(escape, &code_point);
        out = utf8_write(out, code_point);
    }
    out = mempcpy(out, text, (size_t)(end - text));
    return (slice){start, (uint32_t)(out - start)};
}

slice json_read_string_slow(const char **text, byte_arena *arena) {
    const char *start = *text + 1, *end = json_skip_plain(start);
    bool escaped = false;
    while (*end != '"') {
        escaped |= *end == '\\';
        end = json_skip_plain(end + 1 + (*end == '\\'));
    }
    *text = end + 1;
    return escaped ? unescape_string(start, end, arena) : (slice){start, (uint32_t)(end - start)};
}
