/* Reads the tokens of dates and time zones. A function that returns false consumes nothing. Letters
 * match in either case. */
#pragma once

#include "base/bytes.h"
#include "text/digits.h"

typedef struct date_scanner {
    const char *cursor;
    const char *end;
} date_scanner;

extern const char *const date_month_names[12];
extern const char *const date_weekday_names[7]; /* from Monday */

static inline date_scanner date_scanner_create(slice text) {
    return (date_scanner){text.data, text.data + text.size};
}

static inline bool date_is_letter(char byte) {
    return (unsigned)((byte | 0x20) - 'a') < 26;
}

static inline char date_to_upper(char byte) {
    return date_is_letter(byte) ? (char)(byte & ~0x20) : byte;
}

static inline bool date_scan_is_done(const date_scanner *scanner) {
    return scanner->cursor == scanner->end;
}

/* Returns 0 at the end of the text. */
static inline char date_scan_peek(const date_scanner *scanner) {
    return date_scan_is_done(scanner) ? 0 : *scanner->cursor;
}

static inline bool date_scan_byte(date_scanner *scanner, char expected) {
    if (date_scan_is_done(scanner) || (*scanner->cursor | (date_is_letter(expected) ? 0x20 : 0)) !=
                                          (expected | (date_is_letter(expected) ? 0x20 : 0)))
        return false;
    scanner->cursor++;
    return true;
}

/* Reads as many digits as possible. `max_digits` is at most 9. */
static inline bool date_scan_number(date_scanner *scanner, int min_digits, int max_digits,
                                    int32_t *number) {
    int count = 0;
    int32_t value = 0;
    while (count < max_digits && count < scanner->end - scanner->cursor &&
           digits_is_digit(scanner->cursor[count]))
        value = 10 * value + (scanner->cursor[count++] - '0');
    if (count < min_digits)
        return false;
    scanner->cursor += count;
    *number = value;
    return true;
}

/* Returns the number of consecutive digits at the cursor. */
int date_scan_count_digits(const date_scanner *scanner);

/* Reads the digits after a decimal point. */
bool date_scan_fraction(date_scanner *scanner, int max_digits, int32_t *nanosecond);

bool date_scan_word(date_scanner *scanner, const char *word);

/* Reads one of `names`, in full or as its first three letters. `*number` counts from 1. */
bool date_scan_name(date_scanner *scanner, const char *const *names, int name_count, bool is_full,
                    int32_t *number);

/* Reads a UTC offset in seconds: a sign, then hh, hhmm, hh:mm, hhmmss or hh:mm:ss. */
bool date_scan_offset(date_scanner *scanner, int32_t *offset);

/* As date_scan_offset, but also reads Z, and UTC, GMT or UT with an optional offset whose hour may
 * have one digit. */
bool date_scan_named_offset(date_scanner *scanner, int32_t *offset);

/* Reads the longest text that has the syntax of an IANA name or abbreviation. It may be empty. */
slice date_scan_zone_name(date_scanner *scanner);
