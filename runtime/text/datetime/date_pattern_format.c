/* Each write function returns the end of the bytes that it wrote. */
#include "text/datetime/date_pattern.h"
#include "text/datetime/scanner.h"

#include <stdlib.h>

typedef struct local_time {
    int64_t days;
    calendar_date date;
    int32_t second_of_day;
    int32_t nanosecond;
    const time_zone *zone;
    const zone_offset *offset;
} local_time;

/* Pads the non-negative `number` with zeros to `min_digits`. */
static inline char *write_number(char *out, int32_t number, int min_digits) {
    uint32_t rest = (uint32_t)number;
    if (min_digits == 2 && rest < 100) {
        out[0] = (char)('0' + rest / 10);
        out[1] = (char)('0' + rest % 10);
        return out + 2;
    }
    int digit_count = 1;
    for (uint64_t limit = 10; rest >= limit; limit *= 10)
        digit_count++;
    digit_count = MAX_OF(digit_count, min_digits);
    for (int i = digit_count; i-- > 0; rest /= 10)
        out[i] = (char)('0' + rest % 10);
    return out + digit_count;
}

static char *write_text(char *out, const char *text) {
    return mempcpy(out, text, strlen(text));
}

static char *write_name(char *out, const char *name, int count) {
    return count == 4 ? write_text(out, name) : mempcpy(out, name, 3);
}

static char *write_year(char *out, int32_t year, int count) {
    static const int32_t limits[] = {[4] = 10000, 100000, 1000000};
    if (count == 2)
        return write_number(out, abs(year) % 100, 2);
    if (year < 0 || (count >= 4 && year >= limits[count]))
        *out++ = year < 0 ? '-' : '+';
    return write_number(out, abs(year), count);
}

static char *write_quarter(char *out, int32_t quarter, int count) {
    static const char *const ordinals[] = {"1st", "2nd", "3rd", "4th"};
    if (count == 4)
        return write_text(write_text(out, ordinals[quarter - 1]), " quarter");
    return count == 3 ? write_number(write_text(out, "Q"), quarter, 1)
                      : write_number(out, quarter, count);
}

/* Writes the form for `count` letters x: +hh[mm], +hhmm, +hh:mm, +hhmm[ss] or +hh:mm[:ss]. */
static char *write_offset(char *out, int32_t offset, int count) {
    int32_t minute = abs(offset) / 60 % 60, second = abs(offset) % 60;
    const char *separator = count == 3 || count == 5 ? ":" : "";
    *out++ = offset < 0 ? '-' : '+';
    out = write_number(out, abs(offset) / 3600, 2);
    if (count > 1 || minute != 0)
        out = write_number(write_text(out, separator), minute, 2);
    return count > 3 && second != 0 ? write_number(write_text(out, separator), second, 2) : out;
}

/* Writes GMT+8 or, if `is_full`, GMT+08:00. */
static char *write_gmt_offset(char *out, int32_t offset, bool is_full) {
    out = write_text(out, "GMT");
    if (offset == 0)
        return out;
    if (is_full)
        return write_offset(out, offset, 5);
    *out++ = offset < 0 ? '-' : '+';
    out = write_number(out, abs(offset) / 3600, 1);
    for (int32_t unit = 60; unit > 0 && offset % (60 * unit) != 0; unit /= 60)
        out = write_number(write_text(out, ":"), abs(offset) / unit % 60, 2);
    return out;
}

static char *write_zone(char *out, date_element element, const local_time *time) {
    int32_t offset = time->offset->seconds;
    int count = element.count;
    if (element.letter == 'V')
        return write_text(out, time_zone_get_name(time->zone));
    if (element.letter == 'z')
        return write_text(out, time->offset->abbreviation);
    if (element.letter == 'O' || (element.letter == 'Z' && count == 4))
        return write_gmt_offset(out, offset, count == 4);
    if (element.letter == 'Z' && count < 4)
        return write_offset(out, offset, 2);
    return offset == 0 && element.letter != 'x' ? write_text(out, "Z")
                                                : write_offset(out, offset, count);
}

static char *write_element(char *out, const date_pattern *pattern, date_element element,
                           const local_time *time) {
    calendar_date date = time->date;
    int32_t hour = time->second_of_day / 3600;
    int count = element.count;
    switch (element.letter) {
    case '[':
    case ']':
        return out;
    case 'G':
        return write_text(out, date.year > 0 ? (count == 4 ? "Anno Domini" : "AD")
                                             : (count == 4 ? "Before Christ" : "BC"));
    case 'y':
        return write_year(
            out, date.year <= 0 && date_pattern_has_any(pattern, "G") ? 1 - date.year : date.year,
            count);
    case 'D':
        return write_number(
            out, (int32_t)(time->days - calendar_to_days((calendar_date){date.year, 1, 0})), count);
    case 'M':
    case 'L':
        return count <= 2 ? write_number(out, date.month, count)
                          : write_name(out, date_month_names[date.month - 1], count);
    case 'd':
        return write_number(out, date.day, count);
    case 'Q':
    case 'q':
        return write_quarter(out, (date.month + 2) / 3, count);
    case 'E':
        return write_name(out, date_weekday_names[calendar_get_weekday(time->days) - 1], count);
    case 'F':
        return write_number(out, (date.day - 1) % 7 + 1, count);
    case 'a':
        return write_text(out, hour < 12 ? "AM" : "PM");
    case 'h':
        return write_number(out, (hour + 11) % 12 + 1, count);
    case 'K':
        return write_number(out, hour % 12, count);
    case 'k':
        return write_number(out, hour == 0 ? 24 : hour, count);
    case 'H':
        return write_number(out, hour, count);
    case 'm':
        return write_number(out, time->second_of_day / 60 % 60, count);
    case 's':
        return write_number(out, time->second_of_day % 60, count);
    case 'S':
        write_number(out, time->nanosecond, 9);
        return out + count;
    default:
        return write_zone(out, element, time);
    }
}

uint32_t date_pattern_format(const date_pattern *pattern, instant time, const time_zone *zone,
                             char *out) {
    local_time local = {.nanosecond = time.nanosecond,
                        .zone = zone,
                        .offset = time_zone_find_period(zone, time.seconds).offset};
    int64_t local_seconds = time.seconds + local.offset->seconds;
    local.days = calendar_divide_floor(local_seconds, SECONDS_PER_DAY);
    local.date = calendar_from_days(local.days);
    local.second_of_day = (int32_t)(local_seconds - local.days * SECONDS_PER_DAY);
    char *end = out;
    for (uint32_t i = 0; i < pattern->element_count; i++)
        if (pattern->elements[i].letter)
            end = write_element(end, pattern, pattern->elements[i], &local);
        else
            *end++ = pattern->elements[i].literal;
    return (uint32_t)(end - out);
}
