/* Parses dates that need no pattern, because they start with the year or name the month:
 *
 *   2026-03-01T09:30:00.25+01:00     2026/3/1 9:30 AM          20260301T093000Z
 *   Sun, 01 Mar 2026 09:30:00 GMT    01-Mar-2026               01/Mar/2026:09:30:00 +0000
 *   March 1, 2026 09:30              Sun Mar 1 10:30:00 2026 +0100
 *
 * The year has four digits. The time is optional, and so is the zone after it. */
#pragma once

#include "text/datetime/time_zone.h"

/* `zone` applies if `text` states none. Returns false if `text` is not such a date. */
NODISCARD bool date_parse_common(slice text, const time_zone *zone, instant *time);
