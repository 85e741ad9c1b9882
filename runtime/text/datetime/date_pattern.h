/* Spark's datetime patterns, such as "yyyy-MM-dd'T'HH:mm:ss[.SSS]XXX", with English names. A
 * compiled pattern is immutable, so threads can share it. */
#pragma once

#include "text/datetime/time_zone.h"

constexpr uint32_t DATE_PATTERN_MAX_SIZE = 200;

/* No element of a pattern writes more than a zone's name. */
constexpr uint32_t DATE_TEXT_MAX_SIZE = DATE_PATTERN_MAX_SIZE * ZONE_MAX_NAME_SIZE;

typedef struct date_element {
    char letter; /* a pattern letter, '[', ']', or 0 for a literal byte */
    char literal;
    uint8_t count; /* repetitions of `letter` */
} date_element;

typedef struct date_pattern {
    uint32_t element_count;
    date_element elements[DATE_PATTERN_MAX_SIZE];
} date_pattern;

NODISCARD bool date_pattern_compile(slice text, date_pattern *pattern);

bool date_pattern_has_any(const date_pattern *pattern, const char *letters);

/* Writes at most DATE_TEXT_MAX_SIZE bytes to `out`, and returns their count. */
uint32_t date_pattern_format(const date_pattern *pattern, instant time, const time_zone *zone,
                             char *out);

/* Returns false if `text` does not match in full, or its fields are invalid or inconsistent. Absent
 * fields are those of 1970-01-01 00:00 in `zone`. The letters F, Q and q never match. */
NODISCARD bool date_pattern_parse(const date_pattern *pattern, slice text, const time_zone *zone,
                                  instant *time);
