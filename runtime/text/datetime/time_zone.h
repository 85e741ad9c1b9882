/* IANA time zones and fixed offsets. Zones are immutable and live until the process exits. All
 * functions are thread-safe, and none reads TZ or the machine's zone.
 *
 * A local time is a count of seconds from 1970-01-01 00:00 on the zone's clocks. */
#pragma once

#include "base/bytes.h"
#include "text/datetime/calendar.h"

constexpr int32_t ZONE_MAX_OFFSET = 26 * 3600;
constexpr uint32_t ZONE_MAX_NAME_SIZE = 63;

typedef struct time_zone time_zone;

typedef struct zone_offset {
    int32_t seconds; /* east of UTC */
    char abbreviation[12];
} zone_offset;

/* An interval of instants with one offset. It excludes `end`. */
typedef struct zone_period {
    int64_t start, end;
    const zone_offset *offset;
} zone_period;

/* The periods in which a local time occurs. They are equal unless it is in an overlap or a gap. */
typedef struct local_time_periods {
    zone_period earlier, later;
    bool is_gap; /* the local time is skipped between the two periods */
} local_time_periods;

/* Returns the zone for an IANA name, or for an offset such as "+05:30", "Z" or "UTC-8". Reads a
 * named zone's file on first use, from $TZDIR or /usr/share/zoneinfo. */
NODISCARD const time_zone *time_zone_find(slice name);

const char *time_zone_get_name(const time_zone *zone);

/* Returns the period that contains the instant `seconds`. */
zone_period time_zone_find_period(const time_zone *zone, int64_t seconds);

local_time_periods time_zone_resolve_local(const time_zone *zone, int64_t local_seconds);

/* Converts a local time as java.time does: a time in an overlap is the earlier instant, and a time
 * in a gap moves forward by the length of the gap. */
int64_t time_zone_to_instant(const time_zone *zone, int64_t local_seconds);

typedef enum time_unit {
    TIME_UNIT_SECOND,
    TIME_UNIT_MINUTE,
    TIME_UNIT_HOUR,
    TIME_UNIT_DAY,
    TIME_UNIT_WEEK, /* from Monday */
    TIME_UNIT_MONTH,
    TIME_UNIT_QUARTER,
    TIME_UNIT_YEAR,
} time_unit;

/* Returns the first instant of the local `unit` that contains `seconds`. An hour or a minute that
 * repeats in an overlap counts as two. */
int64_t time_zone_truncate(const time_zone *zone, int64_t seconds, time_unit unit);
