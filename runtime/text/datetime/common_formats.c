#include "text/datetime/common_formats.h"

#include "text/datetime/parsed_zone.h"

typedef struct parsed_date {
    calendar_date date;
    int32_t weekday; /* 0 if absent */
    int32_t second_of_day;
    int32_t nanosecond;
    parsed_zone zone;
} parsed_date;

static bool scan_spaces(date_scanner *scanner) {
    const char *start = scanner->cursor;
    while (date_scan_byte(scanner, ' ')) {
    }
    return scanner->cursor > start;
}

static bool scan_comma_and_spaces(date_scanner *scanner) {
    date_scan_byte(scanner, ',');
    return scan_spaces(scanner);
}

static bool scan_name(date_scanner *scanner, const char *const *names, int name_count,
                      int32_t *number) {
    return date_scan_name(scanner, names, name_count, true, number) ||
           date_scan_name(scanner, names, name_count, false, number);
}

/* Reads an optional AM or PM, and converts `*hour`. Returns false if that is not 1 to 12. */
static bool scan_half_day(date_scanner *scanner, int32_t *hour) {
    date_scanner attempt = *scanner;
    scan_spaces(&attempt);
    bool is_pm = date_scan_byte(&attempt, 'P');
    if ((!is_pm && !date_scan_byte(&attempt, 'A')) || !date_scan_byte(&attempt, 'M') ||
        date_is_letter(date_scan_peek(&attempt)))
        return true;
    *scanner = attempt;
    bool is_valid = *hour >= 1 && *hour <= 12;
    *hour = *hour % 12 + 12 * is_pm;
    return is_valid;
}

/* Reads h:mm[:ss[.f]] or, without `has_colons`, hhmm[ss[.f]]. A leap second is the next second. */
static bool scan_time(date_scanner *scanner, bool has_colons, parsed_date *parsed) {
    int32_t hour, minute, second = 0;
    if (!date_scan_number(scanner, has_colons ? 1 : 2, 2, &hour) ||
        (has_colons && !date_scan_byte(scanner, ':')) || !date_scan_number(scanner, 2, 2, &minute))
        return false;
    if (has_colons ? date_scan_byte(scanner, ':') : digits_is_digit(date_scan_peek(scanner))) {
        if (!date_scan_number(scanner, 2, 2, &second))
            return false;
        if (date_scan_byte(scanner, '.') || date_scan_byte(scanner, ',')) {
            if (!date_scan_fraction(scanner, 9, &parsed->nanosecond))
                return false;
            scanner->cursor += date_scan_count_digits(scanner);
        }
    }
    if (!scan_half_day(scanner, &hour))
        return false;
    parsed->second_of_day = 3600 * hour + 60 * minute + second;
    return hour < 24 && minute < 60 && second <= 60;
}

/* Reads the rest of the text: nothing, or a zone. An offset may be followed by a label, which does
 * not affect the instant: "[Europe/Paris]", " (Central European Time)" or " CET". */
static bool scan_final_zone(date_scanner *scanner, parsed_zone *zone) {
    if (date_scan_is_done(scanner))
        return true;
    if (scanner->cursor + 1 == scanner->end && date_scan_byte(scanner, 'Z'))
        return zone->has_offset = true;
    scan_spaces(scanner);
    if (!parsed_zone_scan(scanner, zone))
        return false;
    if (date_scan_is_done(scanner) || !zone->has_offset)
        return date_scan_is_done(scanner);
    if (date_scan_byte(scanner, '['))
        return date_scan_zone_name(scanner).size > 0 && date_scan_byte(scanner, ']') &&
               date_scan_is_done(scanner);
    if (!scan_spaces(scanner))
        return false;
    if (date_scan_byte(scanner, '('))
        return scanner->end[-1] == ')';
    slice label = date_scan_zone_name(scanner);
    return label.size >= 3 && date_scan_is_done(scanner); /* not AM or PM */
}

/* Reads what follows a year at the start of the text. */
static bool scan_year_first(date_scanner *scanner, parsed_date *parsed) {
    char separator = date_scan_peek(scanner);
    bool is_extended = separator == '-' || separator == '/';
    int min_digits = is_extended ? 1 : 2;
    scanner->cursor += is_extended;
    if (!date_scan_number(scanner, min_digits, 2, &parsed->date.month) ||
        (is_extended && !date_scan_byte(scanner, separator)) ||
        !date_scan_number(scanner, min_digits, 2, &parsed->date.day))
        return false;
    return date_scan_is_done(scanner) ||
           ((date_scan_byte(scanner, 'T') || date_scan_byte(scanner, ' ')) &&
            scan_time(scanner, is_extended, parsed) && scan_final_zone(scanner, &parsed->zone));
}

/* Reads a year, then an optional time and zone. */
static bool scan_year_and_time(date_scanner *scanner, parsed_date *parsed) {
    return date_scan_number(scanner, 4, 4, &parsed->date.year) &&
           (date_scan_is_done(scanner) ||
            ((date_scan_byte(scanner, ':') || scan_comma_and_spaces(scanner)) &&
             scan_time(scanner, true, parsed) && scan_final_zone(scanner, &parsed->zone)));
}

/* Reads a time and a year with a zone before or after the year, as `date` and git print them. */
static bool scan_time_and_year(date_scanner *scanner, parsed_date *parsed) {
    if (!scan_time(scanner, true, parsed) || !scan_spaces(scanner))
        return false;
    if (date_scan_number(scanner, 4, 4, &parsed->date.year))
        return scan_final_zone(scanner, &parsed->zone);
    return parsed_zone_scan(scanner, &parsed->zone) && scan_spaces(scanner) &&
           date_scan_number(scanner, 4, 4, &parsed->date.year) && date_scan_is_done(scanner);
}

static bool scan_named_month(date_scanner *scanner, parsed_date *parsed) {
    calendar_date *date = &parsed->date;
    if (scan_name(scanner, date_weekday_names, 7, &parsed->weekday) &&
        !scan_comma_and_spaces(scanner))
        return false;
    if (date_scan_number(scanner, 1, 2, &date->day)) {
        char separator = date_scan_peek(scanner);
        return (separator == ' ' || separator == '-' || separator == '/') &&
               date_scan_byte(scanner, separator) &&
               scan_name(scanner, date_month_names, 12, &date->month) &&
               date_scan_byte(scanner, separator) && scan_year_and_time(scanner, parsed);
    }
    if (!scan_name(scanner, date_month_names, 12, &date->month) || !scan_spaces(scanner) ||
        !date_scan_number(scanner, 1, 2, &date->day) || !scan_comma_and_spaces(scanner))
        return false;
    return date_scan_count_digits(scanner) == 4 ? scan_year_and_time(scanner, parsed)
                                                : scan_time_and_year(scanner, parsed);
}

[[gnu::flatten]] bool date_parse_common(slice text, const time_zone *zone, instant *time) {
    date_scanner scanner = date_scanner_create(text);
    parsed_date parsed = {};
    bool matches = date_scan_number(&scanner, 4, 4, &parsed.date.year)
                       ? scan_year_first(&scanner, &parsed)
                       : scan_named_month(&scanner, &parsed);
    if (!matches || !calendar_is_valid(parsed.date))
        return false;
    int64_t days = calendar_to_days(parsed.date);
    time->nanosecond = parsed.nanosecond;
    return (parsed.weekday == 0 || parsed.weekday == calendar_get_weekday(days)) &&
           parsed_zone_resolve(&parsed.zone, zone, days * SECONDS_PER_DAY + parsed.second_of_day,
                               &time->seconds);
}
