/* The proleptic Gregorian calendar, with a year 0. Days and seconds count from 1970-01-01. */
#pragma once

#include "base/prelude.h"

constexpr int64_t SECONDS_PER_DAY = 86400;
constexpr int32_t CALENDAR_MAX_YEAR = 999999; /* covers all of int64_t microseconds */

typedef struct calendar_date {
    int32_t year;
    int32_t month; /* 1 to 12 */
    int32_t day;   /* 1 to 31 */
} calendar_date;

/* A point in time. In microseconds it is `seconds * 1000000 + nanosecond / 1000`. */
typedef struct instant {
    int64_t seconds;
    int32_t nanosecond; /* 0 to 999,999,999 */
} instant;

/* The conversions use years that start in March, and so end with the leap day. They count from a
 * 400-year era before -CALENDAR_MAX_YEAR, so that all divisions are unsigned. */
constexpr int64_t CALENDAR_DAYS_PER_ERA = 146097;
constexpr int64_t CALENDAR_YEAR_BIAS = 2600 * 400;
constexpr int64_t CALENDAR_DAY_BIAS = 2600 * CALENDAR_DAYS_PER_ERA + 719468;

/* Rounds towards negative infinity. `divisor` must be positive. */
static inline int64_t calendar_divide_floor(int64_t dividend, int64_t divisor) {
    return dividend / divisor - (dividend % divisor < 0);
}

static inline bool calendar_is_leap_year(int32_t year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static inline int32_t calendar_get_month_length(int32_t year, int32_t month) {
    return month == 2 ? 28 + calendar_is_leap_year(year) : 30 + ((month + month / 8) & 1);
}

static inline bool calendar_is_valid(calendar_date date) {
    return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= calendar_get_month_length(date.year, date.month);
}

/* A `date.day` beyond the end of its month continues into the next months. */
static inline int64_t calendar_to_days(calendar_date date) {
    uint32_t year = (uint32_t)(date.year + CALENDAR_YEAR_BIAS) - (date.month <= 2);
    uint32_t month = (uint32_t)(date.month + (date.month <= 2 ? 9 : -3));
    uint32_t days = 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5;
    return (int64_t)days + date.day - 1 - CALENDAR_DAY_BIAS;
}

static inline calendar_date calendar_from_days(int64_t days) {
    uint32_t quarter_days = 4 * (uint32_t)(days + CALENDAR_DAY_BIAS) + 3;
    uint32_t century = quarter_days / (uint32_t)CALENDAR_DAYS_PER_ERA;
    uint32_t century_quarter_days = quarter_days % (uint32_t)CALENDAR_DAYS_PER_ERA | 3;
    uint32_t year = 100 * century + century_quarter_days / 1461;
    uint32_t day_of_year = century_quarter_days % 1461 / 4;
    uint32_t month = (5 * day_of_year + 2) / 153;
    return (calendar_date){(int32_t)(year + (month >= 10) - CALENDAR_YEAR_BIAS),
                           (int32_t)(month >= 10 ? month - 9 : month + 3),
                           (int32_t)(day_of_year - (153 * month + 2) / 5 + 1)};
}

/* Returns 1 for Monday, up to 7 for Sunday. */
static inline int32_t calendar_get_weekday(int64_t days) {
    return (int32_t)(days + 3 - 7 * calendar_divide_floor(days + 3, 7)) + 1;
}
