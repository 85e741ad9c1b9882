/* The interface of `sinter.dates`. A time is a double, in seconds, and the caller checks that its
 * year is within CALENDAR_MAX_YEAR. No function passes a struct by value, so the JIT compiles every
 * call. */
#pragma once

#include "base/prelude.h"

typedef struct date_pattern date_pattern;
typedef struct time_zone time_zone;

NODISCARD const time_zone *dates_find_zone(const char *name, uint32_t size);

/* With `is_for_parsing`, also rejects a pattern that would misread a valid text. */
NODISCARD date_pattern *dates_create_pattern(const char *text, uint32_t size, bool is_for_parsing);
void dates_destroy_pattern(date_pattern *pattern);

/* Reads the common formats if `pattern` is nullptr. Returns NaN if `text` is not a date. */
double dates_parse(const char *text, uint32_t size, const date_pattern *pattern,
                   const time_zone *zone);

/* Writes `seconds` to `out`, and returns the size of the text. Rounds to microseconds, or to
 * milliseconds from 2^33 seconds on, where a double no longer resolves microseconds. */
uint32_t dates_format(double seconds, const date_pattern *pattern, const time_zone *zone,
                      char *out);
uint32_t dates_get_max_text_size();

/* Writes the year, month, day, hour, minute, second and weekday of the integer `seconds`. */
void dates_get_fields(double seconds, const time_zone *zone, int32_t *fields);

/* `seconds` is an integer, and `unit` is a time_unit. */
double dates_truncate(double seconds, int unit, const time_zone *zone);
