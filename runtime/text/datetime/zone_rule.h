/* The recurring rule at the end of a TZif file: a POSIX TZ string, such as
 * "CET-1CEST,M3.5.0,M10.5.0/3", with the extensions of RFC 9636. */
#pragma once

#include "text/datetime/time_zone.h"

typedef enum rule_day_kind {
    RULE_WEEKDAY_OF_MONTH, /* Mm.w.d: `day` 0 is Sunday, and `week` 5 is the last */
    RULE_JULIAN_DAY,       /* Jn: from 1, never counting February 29 */
    RULE_DAY_OF_YEAR,      /* n: from 0 */
} rule_day_kind;

typedef struct rule_transition {
    rule_day_kind kind;
    int32_t month, week, day;
    int32_t time; /* seconds after midnight, in the offset before the transition */
} rule_transition;

typedef struct zone_rule {
    bool has_daylight_time;
    zone_offset offsets[2];         /* standard time, then daylight time */
    rule_transition transitions[2]; /* to the offset with the same index */
} zone_rule;

/* Returns false if `text` is malformed. Sets no error. */
NODISCARD bool zone_rule_parse(slice text, zone_rule *rule);

/* Returns the period that contains `seconds`. It points into `rule`. */
zone_period zone_rule_find_period(const zone_rule *rule, int64_t seconds);
