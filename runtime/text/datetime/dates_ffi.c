#include "text/datetime/dates_ffi.h"

#include "base/error.h"
#include "base/memory.h"
#include "text/datetime/common_formats.h"
#include "text/datetime/date_pattern.h"

#include <math.h>
#include <stdlib.h>

const time_zone *dates_find_zone(const char *name, uint32_t size) {
    return time_zone_find((slice){name, size});
}

static bool check_for_parsing(const date_pattern *pattern) {
    static const struct {
        const char *letters, *required_letters, *message;
    } rules[] = {
        {"FQq", "", "the letters F, Q and q are only for formatting"},
        {"d", "MLD", "it has a day but no month; the month is MM, and mm is the minute"},
        {"hK", "aHk", "it has a 12-hour clock but no AM or PM; add a, or use HH"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (date_pattern_has_any(pattern, rules[i].letters) &&
            !date_pattern_has_any(pattern, rules[i].required_letters))
            return error_set(ERROR_INPUT, "%s", rules[i].message);
    return true;
}

date_pattern *dates_create_pattern(const char *text, uint32_t size, bool is_for_parsing) {
    date_pattern *pattern = NEW(date_pattern);
    if (date_pattern_compile((slice){text, size}, pattern) &&
        (!is_for_parsing || check_for_parsing(pattern)))
        return pattern;
    free(pattern);
    return nullptr;
}

void dates_destroy_pattern(date_pattern *pattern) {
    free(pattern);
}

double dates_parse(const char *text, uint32_t size, const date_pattern *pattern,
                   const time_zone *zone) {
    instant time;
    bool is_date = pattern ? date_pattern_parse(pattern, (slice){text, size}, zone, &time)
                           : date_parse_common((slice){text, size}, zone, &time);
    return is_date ? (double)time.seconds + time.nanosecond / 1e9 : NAN;
}

uint32_t dates_format(double seconds, const date_pattern *pattern, const time_zone *zone,
                      char *out) {
    double whole_seconds = floor(seconds);
    int32_t resolution = fabs(seconds) < 0x1p33 ? 1 : 1000; /* in microseconds */
    int32_t microseconds =
        (int32_t)((seconds - whole_seconds) * (1e6 / resolution) + 0.5) * resolution;
    instant time = {(int64_t)whole_seconds + microseconds / 1000000, microseconds % 1000000 * 1000};
    return date_pattern_format(pattern, time, zone, out);
}

uint32_t dates_get_max_text_size() {
    return DATE_TEXT_MAX_SIZE;
}

void dates_get_fields(double seconds, const time_zone *zone, int32_t *fields) {
    int64_t local_seconds = (int64_t)seconds;
    local_seconds += time_zone_find_period(zone, local_seconds).offset->seconds;
    int64_t days = calendar_divide_floor(local_seconds, SECONDS_PER_DAY);
    int32_t second_of_day = (int32_t)(local_seconds - days * SECONDS_PER_DAY);
    calendar_date date = calendar_from_days(days);
    fields[0] = date.year;
    fields[1] = date.month;
    fields[2] = date.day;
    fields[3] = second_of_day / 3600;
    fields[4] = second_of_day / 60 % 60;
    fields[5] = second_of_day % 60;
    fields[6] = calendar_get_weekday(days);
}

double dates_truncate(double seconds, int unit, const time_zone *zone) {
    return (double)time_zone_truncate(zone, (int64_t)seconds, (time_unit)unit);
}
