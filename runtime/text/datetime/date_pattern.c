#include "text/datetime/date_pattern.h"

#include "base/error.h"
#include "text/datetime/scanner.h"

/* By letter: the valid repetition counts. */
static const char *const valid_counts[128] = {
    ['G'] = "1234",  ['y'] = "123456", ['D'] = "123",   ['M'] = "1234",      ['L'] = "1234",
    ['d'] = "12",    ['Q'] = "1234",   ['q'] = "1234",  ['E'] = "1234",      ['F'] = "1",
    ['a'] = "1",     ['h'] = "12",     ['K'] = "12",    ['k'] = "12",        ['H'] = "12",
    ['m'] = "12",    ['s'] = "12",     ['V'] = "2",     ['z'] = "123",       ['O'] = "14",
    ['X'] = "12345", ['x'] = "12345",  ['Z'] = "12345", ['S'] = "123456789",
};

static bool check_letter(char letter, uint32_t count) {
    const char *counts = valid_counts[(int)letter];
    if (!counts)
        return error_set(ERROR_INPUT,
                         "'%c' is not a pattern letter; write a pattern such as "
                         "yyyy-MM-dd HH:mm:ss, with literal text in single quotes",
                         letter);
    return (count <= 9 && strchr(counts, '0' + (int)count)) ||
           error_set(ERROR_INPUT, "the letter '%c' cannot have a count of %u", letter, count);
}

bool date_pattern_compile(slice text, date_pattern *pattern) {
    if (text.size > DATE_PATTERN_MAX_SIZE)
        return error_set(ERROR_INPUT, "it has %u bytes; the maximum is %u", text.size,
                         DATE_PATTERN_MAX_SIZE);
    pattern->element_count = 0;
    bool is_quoted = false;
    int depth = 0;
    for (date_scanner scanner = date_scanner_create(text); !date_scan_is_done(&scanner);) {
        char byte = *scanner.cursor++;
        date_element element = {.literal = byte, .count = 1};
        if (byte == '\'' && !date_scan_byte(&scanner, '\'')) {
            is_quoted = !is_quoted;
            continue;
        }
        if (!is_quoted && date_is_letter(byte)) {
            for (element.letter = byte; date_scan_peek(&scanner) == byte; scanner.cursor++)
                element.count++;
            if (!check_letter(byte, element.count))
                return false;
        } else if (!is_quoted && (byte == '[' || byte == ']')) {
            element.letter = byte;
            depth += byte == '[' ? 1 : -1;
            if (depth < 0)
                return error_set(ERROR_INPUT, "a ']' has no matching '['");
        }
        pattern->elements[pattern->element_count++] = element;
    }
    return !is_quoted || error_set(ERROR_INPUT, "a single quote is not closed");
}

bool date_pattern_has_any(const date_pattern *pattern, const char *letters) {
    for (uint32_t i = 0; i < pattern->element_count; i++)
        if (pattern->elements[i].letter && strchr(letters, pattern->elements[i].letter))
            return true;
    return false;
}
