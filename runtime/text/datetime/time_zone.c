/* Loaded zones form a list that only grows at its head, so lookups need no lock. */
#include "text/datetime/time_zone.h"

#include "base/error.h"
#include "base/memory.h"
#include "text/datetime/scanner.h"
#include "text/datetime/tzif.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

constexpr size_t MAX_FILE_SIZE = 64 * 1024; /* tzdata's largest file has 4 KB */

struct time_zone {
    char name[ZONE_MAX_NAME_SIZE + 1];
    zone_history history;
    const time_zone *next;
};

static zone_offset utc_offset = {0, "UTC"};
static const time_zone utc = {.name = "UTC", .history = {.offsets = &utc_offset}};
static _Atomic(const time_zone *) loaded_zones = &utc;
static pthread_mutex_t load_mutex = PTHREAD_MUTEX_INITIALIZER;

const char *time_zone_get_name(const time_zone *zone) {
    return zone->name;
}

/* Loading */

static bool raise_unknown_zone(slice name, const char *directory) {
    return error_set(ERROR_INPUT,
                     "unknown time zone \"%.*s\": expected an offset such as \"+05:30\", or an "
                     "IANA name such as \"Europe/Paris\" that tzdata has installed in %s",
                     (int)MIN_OF(name.size, ZONE_MAX_NAME_SIZE), name.data, directory);
}

/* The syntax excludes paths outside the directory. The capital excludes its entries that are not
 * IANA zones, such as "localtime". */
static bool is_iana_name(slice name) {
    date_scanner scanner = date_scanner_create(name);
    return name.size > 0 && name.size <= ZONE_MAX_NAME_SIZE &&
           date_scan_zone_name(&scanner).size == name.size &&
           name.data[0] == date_to_upper(name.data[0]) && !memmem(name.data, name.size, "//", 2);
}

static bool read_history(slice name, zone_history *history) {
    const char *directory = getenv("TZDIR");
    directory = directory && *directory ? directory : "/usr/share/zoneinfo";
    if (!is_iana_name(name))
        return raise_unknown_zone(name, directory);
    char *path = memory_format("%s/%.*s", directory, (int)name.size, name.data);
    char *content = memory_allocate(MAX_FILE_SIZE);
    FILE *file = fopen(path, "rbe");
    size_t size = file ? fread(content, 1, MAX_FILE_SIZE, file) : 0;
    bool ok;
    if (file && !ferror(file))
        ok = tzif_decode((slice){content, (uint32_t)size}, history) ||
             error_set(ERROR_IO, "%s is not a valid TZif file without leap seconds", path);
    else if (errno == ENOENT || errno == ENOTDIR || errno == EISDIR)
        ok = raise_unknown_zone(name, directory);
    else
        ok = error_set_from_errno("cannot read the time zone file %s", path);
    if (file)
        fclose(file);
    free(content);
    free(path);
    return ok;
}

static bool create_fixed_history(slice name, zone_history *history) {
    date_scanner scanner = date_scanner_create(name);
    int32_t seconds;
    if (!date_scan_named_offset(&scanner, &seconds) || !date_scan_is_done(&scanner))
        return false;
    history->offsets = NEW(zone_offset);
    history->offsets->seconds = seconds;
    slice abbreviation = name; /* without its UTC or GMT prefix, if that does not fit */
    while (abbreviation.size >= sizeof history->offsets->abbreviation ||
           (abbreviation.size < name.size && date_is_letter(*abbreviation.data)))
        abbreviation = (slice){abbreviation.data + 1, abbreviation.size - 1};
    memcpy(history->offsets->abbreviation, abbreviation.data, abbreviation.size);
    return true;
}

static const time_zone *find_loaded_zone(slice name) {
    for (const time_zone *zone = loaded_zones; zone; zone = zone->next)
        if (strlen(zone->name) == name.size && memcmp(zone->name, name.data, name.size) == 0)
            return zone;
    return nullptr;
}

static const time_zone *load_zone(slice name) {
    zone_history history = {};
    if (!create_fixed_history(name, &history) && !read_history(name, &history)) {
        zone_history_free(&history);
        return nullptr;
    }
    time_zone *zone = NEW(time_zone);
    memcpy(zone->name, name.data, name.size);
    zone->history = history;
    zone->next = loaded_zones;
    loaded_zones = zone;
    return zone;
}

const time_zone *time_zone_find(slice name) {
    const time_zone *zone = find_loaded_zone(name);
    if (zone)
        return zone;
    pthread_mutex_lock(&load_mutex);
    zone = find_loaded_zone(name);
    zone = zone ? zone : load_zone(name);
    pthread_mutex_unlock(&load_mutex);
    return zone;
}

/* Conversion */

zone_period time_zone_find_period(const time_zone *zone, int64_t seconds) {
    const zone_history *history = &zone->history;
    uint32_t count = history->transition_count;
    uint32_t index = 0; /* becomes the number of transitions at or before `seconds` */
    for (uint32_t remaining = count; remaining > 0; remaining /= 2)
        if (history->transitions[index + remaining / 2] <= seconds)
            index += remaining - remaining / 2;
    int64_t start = index > 0 ? history->transitions[index - 1] : INT64_MIN;
    if (index < count || !history->has_rule)
        return (zone_period){start, index < count ? history->transitions[index] : INT64_MAX,
                             &history->offsets[index]};
    zone_period period = zone_rule_find_period(&history->rule, seconds);
    period.start = MAX_OF(period.start, start);
    return period;
}

local_time_periods time_zone_resolve_local(const time_zone *zone, int64_t local_seconds) {
    zone_period period = time_zone_find_period(zone, local_seconds - ZONE_MAX_OFFSET);
    while (local_seconds - period.offset->seconds >= period.end) {
        zone_period next = time_zone_find_period(zone, period.end);
        if (local_seconds - next.offset->seconds < next.start)
            return (local_time_periods){period, next, true};
        period = next;
    }
    if (period.end <= local_seconds + ZONE_MAX_OFFSET) {
        zone_period next = time_zone_find_period(zone, period.end);
        if (local_seconds - next.offset->seconds >= next.start)
            return (local_time_periods){period, next, false};
    }
    return (local_time_periods){period, period, false};
}

int64_t time_zone_to_instant(const time_zone *zone, int64_t local_seconds) {
    if (zone == &utc)
        return local_seconds;
    return local_seconds - time_zone_resolve_local(zone, local_seconds).earlier.offset->seconds;
}

static int64_t truncate_local(int64_t seconds, time_unit unit) {
    int64_t days = calendar_divide_floor(seconds, SECONDS_PER_DAY);
    calendar_date date = calendar_from_days(days);
    switch (unit) {
    case TIME_UNIT_SECOND:
        return seconds;
    case TIME_UNIT_MINUTE:
        return calendar_divide_floor(seconds, 60) * 60;
    case TIME_UNIT_HOUR:
        return calendar_divide_floor(seconds, 3600) * 3600;
    case TIME_UNIT_DAY:
        break;
    case TIME_UNIT_WEEK:
        days -= calendar_get_weekday(days) - 1;
        break;
    case TIME_UNIT_MONTH:
        days -= date.day - 1;
        break;
    case TIME_UNIT_QUARTER:
        days = calendar_to_days((calendar_date){date.year, (date.month - 1) / 3 * 3 + 1, 1});
        break;
    case TIME_UNIT_YEAR:
        days = calendar_to_days((calendar_date){date.year, 1, 1});
        break;
    }
    return days * SECONDS_PER_DAY;
}

int64_t time_zone_truncate(const time_zone *zone, int64_t seconds, time_unit unit) {
    if (zone == &utc)
        return truncate_local(seconds, unit);
    zone_period current = time_zone_find_period(zone, seconds);
    int64_t local_start = truncate_local(seconds + current.offset->seconds, unit);
    if (unit < TIME_UNIT_DAY && local_start - current.offset->seconds >= current.start)
        return local_start - current.offset->seconds;
    local_time_periods periods = time_zone_resolve_local(zone, local_start);
    return periods.is_gap ? periods.later.start : local_start - periods.earlier.offset->seconds;
}
