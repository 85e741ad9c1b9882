/* Parsing has two phases: scan each element into a field, then resolve the fields to an instant.
 * A field that the text states twice, directly or not, must have one value. */
#include "text/datetime/date_pattern.h"
#include "text/datetime/parsed_zone.h"

typedef enum date_field {
    FIELD_IS_BC,
    FIELD_YEAR,
    FIELD_MONTH,
    FIELD_DAY,
    FIELD_DAY_OF_YEAR,
    FIELD_WEEKDAY,
    FIELD_IS_PM,
    FIELD_HOUR_OF_HALF_DAY,
    FIELD_HOUR,
    FIELD_MINUTE,
    FIELD_SECOND,
    FIELD_NANOSECOND,
    FIELD_COUNT,
} date_field;

typedef struct parse_state {
    date_scanner scanner;
    uint32_t field_mask;
    int32_t fields[FIELD_COUNT]; /* 0 if not in `field_mask` */
    parsed_zone zone;
} parse_state;

static bool has_field(const parse_state *state, date_field field) {
    return state->field_mask >> field & 1;
}

/* Returns false if `field` already has another value. */
static bool set_field(parse_state *state, date_field field, int32_t value) {
    if (has_field(state, field))
        return state->fields[field] == value;
    state->field_mask |= 1u << field;
    state->fields[field] = value;
    return true;
}

/* Scanning */

static bool is_number(date_element element) {
    return element.letter && (strchr("yDdhKkHmsS", element.letter) ||
                              (strchr("ML", element.letter) && element.count <= 2));
}

/* Reads the number for element `index`. It leaves enough digits for the numbers that directly
 * follow it, as in "yyyyMMdd". */
static bool scan_number(parse_state *state, const date_pattern *pattern, uint32_t index,
                        int max_digits, int32_t *number) {
    int min_digits = pattern->elements[index].count;
    if (max_digits > min_digits) {
        int available_digits = date_scan_count_digits(&state->scanner);
        for (index++; index < pattern->element_count && is_number(pattern->elements[index]);
             index++)
            available_digits -= pattern->elements[index].count;
        max_digits = MAX_OF(min_digits, MIN_OF(max_digits, available_digits));
    }
    return date_scan_number(&state->scanner, min_digits, max_digits, number);
}

static bool scan_year(parse_state *state, const date_pattern *pattern, uint32_t index) {
    int count = pattern->elements[index].count;
    int32_t year;
    if (count == 2)
        return date_scan_number(&state->scanner, 2, 2, &year) &&
               set_field(state, FIELD_YEAR, 2000 + year);
    bool is_negative = date_scan_byte(&state->scanner, '-');
    bool may_exceed_count = count < 4 || is_negative || date_scan_byte(&state->scanner, '+');
    return scan_number(state, pattern, index, may_exceed_count ? 6 : count, &year) &&
           set_field(state, FIELD_YEAR, is_negative ? -year : year);
}

/* Sets `field` to 0 for `first_word`, or to 1 for `second_word`. */
static bool scan_flag(parse_state *state, date_field field, const char *first_word,
                      const char *second_word) {
    bool is_second = date_scan_word(&state->scanner, second_word);
    return (is_second || date_scan_word(&state->scanner, first_word)) &&
           set_field(state, field, is_second);
}

static bool scan_offset(parse_state *state) {
    int32_t offset;
    if (!date_scan_named_offset(&state->scanner, &offset) ||
        (state->zone.has_offset && state->zone.offset != offset))
        return false;
    state->zone.has_offset = true;
    state->zone.offset = offset;
    return true;
}

static bool scan_element(parse_state *state, const date_pattern *pattern, uint32_t index) {
    static const struct {
        date_field field;
        int32_t min, max, modulus;
    } numbers[128] = {
        ['M'] = {FIELD_MONTH, 1, 12, 13},
        ['L'] = {FIELD_MONTH, 1, 12, 13},
        ['d'] = {FIELD_DAY, 1, 31, 32},
        ['D'] = {FIELD_DAY_OF_YEAR, 1, 366, 367},
        ['h'] = {FIELD_HOUR_OF_HALF_DAY, 1, 12, 12},
        ['K'] = {FIELD_HOUR_OF_HALF_DAY, 0, 11, 12},
        ['k'] = {FIELD_HOUR, 1, 24, 24},
        ['H'] = {FIELD_HOUR, 0, 23, 24},
        ['m'] = {FIELD_MINUTE, 0, 59, 60},
        ['s'] = {FIELD_SECOND, 0, 59, 60},
    };
    date_element element = pattern->elements[index];
    date_scanner *scanner = &state->scanner;
    bool is_full = element.count == 4;
    int32_t value;
    switch (element.letter) {
    case 0:
        return date_scan_byte(scanner, element.literal);
    case 'G':
        return scan_flag(state, FIELD_IS_BC, is_full ? "Anno Domini" : "AD",
                         is_full ? "Before Christ" : "BC");
    case 'y':
        return scan_year(state, pattern, index);
    case 'E':
        return date_scan_name(scanner, date_weekday_names, 7, is_full, &value) &&
               set_field(state, FIELD_WEEKDAY, value);
    case 'a':
        return scan_flag(state, FIELD_IS_PM, "AM", "PM");
    case 'S':
        return date_scan_fraction(scanner, element.count, &value) &&
               set_field(state, FIELD_NANOSECOND, value);
    case 'V':
    case 'z':
        return parsed_zone_scan(scanner, &state->zone);
    case 'O':
    case 'X':
    case 'x':
    case 'Z':
        return scan_offset(state);
    case 'M':
    case 'L':
        if (element.count > 2)
            return date_scan_name(scanner, date_month_names, 12, is_full, &value) &&
                   set_field(state, FIELD_MONTH, value);
        break;
    default:
        break;
    }
    auto number = &numbers[(int)element.letter];
    return number->max > 0 &&
           scan_number(state, pattern, index, number->max > 99 ? 3 : 2, &value) &&
           value >= number->min && value <= number->max &&
           set_field(state, number->field, value % number->modulus);
}

/* Scans the elements from `*index` to the end of their optional section, or of the pattern, and
 * moves `*index` past that end even if they do not match. */
static bool scan_section(parse_state *state, const date_pattern *pattern, uint32_t *index) {
    bool matches = true;
    while (*index < pattern->element_count) {
        char letter = pattern->elements[(*index)++].letter;
        if (letter == ']')
            break;
        if (letter == '[') {
            parse_state attempt = *state;
            if (scan_section(&attempt, pattern, index))
                *state = attempt;
        } else {
            matches = matches && scan_element(state, pattern, *index - 1);
        }
    }
    return matches;
}

/* Resolving */

static bool resolve_days(parse_state *state, int64_t *days) {
    const int32_t *fields = state->fields;
    int32_t year = has_field(state, FIELD_YEAR) ? fields[FIELD_YEAR] : 1970;
    if (has_field(state, FIELD_IS_BC) && year < 1)
        return false;
    year = fields[FIELD_IS_BC] ? 1 - year : year;
    if (has_field(state, FIELD_DAY_OF_YEAR)) {
        calendar_date date = calendar_from_days(
            calendar_to_days((calendar_date){year, 1, fields[FIELD_DAY_OF_YEAR]}));
        if (date.year != year || !set_field(state, FIELD_MONTH, date.month) ||
            !set_field(state, FIELD_DAY, date.day))
            return false;
    }
    calendar_date date = {year, MAX_OF(fields[FIELD_MONTH], 1), MAX_OF(fields[FIELD_DAY], 1)};
    *days = calendar_to_days(date);
    return calendar_is_valid(date) && set_field(state, FIELD_WEEKDAY, calendar_get_weekday(*days));
}

static bool resolve_hour(parse_state *state) {
    const int32_t *fields = state->fields;
    if (!has_field(state, FIELD_HOUR))
        return set_field(state, FIELD_HOUR,
                         12 * fields[FIELD_IS_PM] + fields[FIELD_HOUR_OF_HALF_DAY]);
    return set_field(state, FIELD_IS_PM, fields[FIELD_HOUR] / 12) &&
           set_field(state, FIELD_HOUR_OF_HALF_DAY, fields[FIELD_HOUR] % 12);
}

bool date_pattern_parse(const date_pattern *pattern, slice text, const time_zone *zone,
                        instant *time) {
    parse_state state = {.scanner = date_scanner_create(text)};
    uint32_t index = 0;
    int64_t days;
    if (!scan_section(&state, pattern, &index) || !date_scan_is_done(&state.scanner) ||
        !resolve_days(&state, &days) || !resolve_hour(&state))
        return false;
    const int32_t *fields = state.fields;
    int32_t second_of_day =
        3600 * fields[FIELD_HOUR] + 60 * fields[FIELD_MINUTE] + fields[FIELD_SECOND];
    time->nanosecond = fields[FIELD_NANOSECOND];
    return parsed_zone_resolve(&state.zone, zone, days * SECONDS_PER_DAY + second_of_day,
                               &time->seconds);
}
