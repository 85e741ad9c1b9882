/* The time zone that the text of a date states, if any. */
#pragma once

#include "text/datetime/scanner.h"
#include "text/datetime/time_zone.h"

typedef struct parsed_zone {
    bool has_offset;
    int32_t offset;
    slice name; /* an IANA name or an abbreviation, or empty */
} parsed_zone;

/* Reads an offset as date_scan_named_offset does, or else a name. */
bool parsed_zone_scan(date_scanner *scanner, parsed_zone *parsed);

/* Converts a local time to an instant. An offset takes precedence over a name, and a name over
 * `default_zone`. Abbreviations are not unique, so one is valid only if `default_zone` uses it at
 * that time. Returns false for an invalid name. */
NODISCARD bool parsed_zone_resolve(const parsed_zone *parsed, const time_zone *default_zone,
                                   int64_t local_seconds, int64_t *seconds);
