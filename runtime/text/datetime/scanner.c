#include "text/datetime/scanner.h"

const char *const date_month_names[12] = {"January",   "February", "March",    "April",
                                          "May",       "June",     "July",     "August",
                                          "September", "October",  "November", "December"};
const char *const date_weekday_names[7] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                           "Friday", "Saturday", "Sunday"};

int date_scan_count_digits(const date_scanner *scanner) {
    const char *end = scanner->cursor;
    while (end < scanner->end && digits_is_digit(*end))
        end++;
    return (int)(end - scanner->cursor);
}

bool date_scan_fraction(date_scanner *scanner, int max_digits, int32_t *nanosecond) {
    static const int32_t scales[] = {100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    const char *start = scanner->cursor;
    if (!date_scan_number(scanner, 1, max_digits, nanosecond))
        return false;
    *nanosecond *= scales[scanner->cursor - start - 1];
    return true;
}

static bool scan_prefix(date_scanner *scanner, const char *word, size_t size) {
    date_scanner attempt = *scanner;
    for (size_t i = 0; i < size; i++)
        if (!date_scan_byte(&attempt, word[i]))
            return false;
    *scanner = attempt;
    return true;
}

bool date_scan_word(date_scanner *scanner, const char *word) {
    return scan_prefix(scanner, word, strlen(word));
}

bool date_scan_name(date_scanner *scanner, const char *const *names, int name_count, bool is_full,
                    int32_t *number) {
    for (int i = 0; i < name_count; i++)
        if (scan_prefix(scanner, names[i], is_full ? strlen(names[i]) : 3)) {
            *number = i + 1;
            return true;
        }
    return false;
}

static bool scan_signed_offset(date_scanner *scanner, int min_hour_digits, int32_t *offset) {
    date_scanner attempt = *scanner;
    bool is_negative = date_scan_byte(&attempt, '-');
    int32_t hours, total, count;
    if ((!is_negative && !date_scan_byte(&attempt, '+')) ||
        !date_scan_number(&attempt, min_hour_digits, 2, &hours) || hours > 23)
        return false;
    total = 3600 * hours;
    bool has_colons = date_scan_peek(&attempt) == ':';
    for (int32_t unit = 60; unit > 0; unit /= 60) {
        date_scanner next = attempt;
        if ((has_colons && !date_scan_byte(&next, ':')) || !date_scan_number(&next, 2, 2, &count) ||
            count > 59)
            break;
        total += unit * count;
        attempt = next;
    }
    *scanner = attempt;
    *offset = is_negative ? -total : total;
    return true;
}

bool date_scan_offset(date_scanner *scanner, int32_t *offset) {
    return scan_signed_offset(scanner, 2, offset);
}

bool date_scan_named_offset(date_scanner *scanner, int32_t *offset) {
    if (date_scan_offset(scanner, offset))
        return true;
    date_scanner attempt = *scanner;
    int32_t parsed_offset = 0;
    if (!date_scan_byte(&attempt, 'Z')) {
        if (!date_scan_word(&attempt, "UTC") && !date_scan_word(&attempt, "GMT") &&
            !date_scan_word(&attempt, "UT"))
            return false;
        scan_signed_offset(&attempt, 1, &parsed_offset);
    }
    if (date_is_letter(date_scan_peek(&attempt))) /* a longer name, such as Zulu */
        return false;
    *scanner = attempt;
    *offset = parsed_offset;
    return true;
}

slice date_scan_zone_name(date_scanner *scanner) {
    const char *start = scanner->cursor;
    while (!date_scan_is_done(scanner)) {
        char byte = *scanner->cursor;
        bool is_symbol = byte == '_' || byte == '-' || byte == '+' || byte == '/';
        if (!date_is_letter(byte) &&
            (scanner->cursor == start || !(is_symbol || digits_is_digit(byte))))
            break;
        scanner->cursor++;
    }
    return (slice){start, (uint32_t)(scanner->cursor - start)};
}
