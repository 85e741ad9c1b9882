#include "text/datetime/zone_rule.h"

#include "text/datetime/scanner.h"

static bool scan_abbreviation(date_scanner *scanner, zone_offset *offset) {
    bool is_quoted = date_scan_byte(scanner, '<');
    size_t size = 0;
    while (size + 1 < sizeof offset->abbreviation && !date_scan_is_done(scanner) &&
           (is_quoted ? *scanner->cursor != '>' : date_is_letter(*scanner->cursor)))
        offset->abbreviation[size++] = *scanner->cursor++;
    return size > 0 && (!is_quoted || date_scan_byte(scanner, '>'));
}

/* Reads [+-]h[:mm[:ss]]. */
static bool scan_duration(date_scanner *scanner, int32_t max_hours, int32_t *seconds) {
    bool is_negative = !date_scan_byte(scanner, '+') && date_scan_byte(scanner, '-');
    int32_t count;
    if (!date_scan_number(scanner, 1, 3, &count) || count > max_hours)
        return false;
    int32_t total = 3600 * count;
    for (int32_t unit = 60; unit > 0 && date_scan_byte(scanner, ':'); unit /= 60) {
        if (!date_scan_number(scanner, 1, 2, &count) || count > 59)
            return false;
        total += unit * count;
    }
    *seconds = is_negative ? -total : total;
    return true;
}

/* POSIX offsets are positive west of Greenwich. */
static bool scan_utc_offset(date_scanner *scanner, zone_offset *offset) {
    if (!scan_duration(scanner, 24, &offset->seconds))
        return false;
    offset->seconds = -offset->seconds;
    return true;
}

static bool scan_in_range(date_scanner *scanner, int32_t min, int32_t max, int32_t *number) {
    return date_scan_number(scanner, 1, 3, number) && *number >= min && *number <= max;
}

static bool scan_day(date_scanner *scanner, rule_transition *transition) {
    if (date_scan_byte(scanner, 'M')) {
        transition->kind = RULE_WEEKDAY_OF_MONTH;
        return scan_in_range(scanner, 1, 12, &transition->month) && date_scan_byte(scanner, '.') &&
               scan_in_range(scanner, 1, 5, &transition->week) && date_scan_byte(scanner, '.') &&
               scan_in_range(scanner, 0, 6, &transition->day);
    }
    bool is_julian = date_scan_byte(scanner, 'J');
    transition->kind = is_julian ? RULE_JULIAN_DAY : RULE_DAY_OF_YEAR;
    return scan_in_range(scanner, is_julian, 365, &transition->day);
}

static bool scan_transition(date_scanner *scanner, rule_transition *transition) {
    transition->time = 2 * 3600;
    return date_scan_byte(scanner, ',') && scan_day(scanner, transition) &&
           (!date_scan_byte(scanner, '/') || scan_duration(scanner, 167, &transition->time));
}

bool zone_rule_parse(slice text, zone_rule *rule) {
    date_scanner scanner = date_scanner_create(text);
    *rule = (zone_rule){};
    zone_offset *standard = &rule->offsets[0], *daylight = &rule->offsets[1];
    if (!scan_abbreviation(&scanner, standard) || !scan_utc_offset(&scanner, standard))
        return false;
    if (date_scan_is_done(&scanner))
        return true;
    rule->has_daylight_time = true;
    daylight->seconds = standard->seconds + 3600;
    return scan_abbreviation(&scanner, daylight) &&
           (date_scan_peek(&scanner) == ',' || scan_utc_offset(&scanner, daylight)) &&
           scan_transition(&scanner, &rule->transitions[1]) &&
           scan_transition(&scanner, &rule->transitions[0]) && date_scan_is_done(&scanner);
}

static int64_t get_transition_day(const rule_transition *transition, int32_t year) {
    if (transition->kind != RULE_WEEKDAY_OF_MONTH) {
        int64_t day = calendar_to_days((calendar_date){year, 1, 1}) + transition->day;
        bool follows_leap_day = transition->day >= 60 && calendar_is_leap_year(year);
        return day - (transition->kind == RULE_JULIAN_DAY && !follows_leap_day);
    }
    int64_t month_start = calendar_to_days((calendar_date){year, transition->month, 1});
    int32_t index =
        (transition->day - calendar_get_weekday(month_start) + 7) % 7 + 7 * (transition->week - 1);
    return month_start + index - 7 * (index >= calendar_get_month_length(year, transition->month));
}

zone_period zone_rule_find_period(const zone_rule *rule, int64_t seconds) {
    zone_period period = {INT64_MIN, INT64_MAX, &rule->offsets[0]};
    if (!rule->has_daylight_time)
        return period;
    /* A transition's `time` can move it a week into an adjacent year. Of simultaneous transitions
     * the later year's applies, which is how a rule states permanent daylight time. */
    int32_t center_year = calendar_from_days(calendar_divide_floor(seconds, SECONDS_PER_DAY)).year;
    for (int32_t year = center_year - 2; year <= center_year + 2; year++)
        for (int index = 0; index < 2; index++) {
            const rule_transition *transition = &rule->transitions[index];
            int64_t time = get_transition_day(transition, year) * SECONDS_PER_DAY +
                           transition->time - rule->offsets[1 - index].seconds;
            if (time > seconds) {
                period.end = MIN_OF(period.end, time);
            } else if (time >= period.start) {
                period.start = time;
                period.offset = &rule->offsets[index];
            }
        }
    return period;
}
