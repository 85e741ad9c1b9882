#include "text/datetime/parsed_zone.h"

bool parsed_zone_scan(date_scanner *scanner, parsed_zone *parsed) {
    int32_t offset;
    if (!date_scan_named_offset(scanner, &offset)) {
        parsed->name = date_scan_zone_name(scanner);
        return parsed->name.size > 0;
    }
    if (!parsed->has_offset) /* "+0100 GMT" */
        parsed->offset = offset;
    parsed->has_offset = true;
    return true;
}

static bool is_equal(slice name, const char *text) {
    return strlen(text) == name.size && memcmp(text, name.data, name.size) == 0;
}

bool parsed_zone_resolve(const parsed_zone *parsed, const time_zone *default_zone,
                         int64_t local_seconds, int64_t *seconds) {
    slice name = parsed->name;
    if (parsed->has_offset) {
        *seconds = local_seconds - parsed->offset;
        return true;
    }
    const time_zone *zone = default_zone;
    if (name.size > 0 && memchr(name.data, '/', name.size)) {
        zone = time_zone_find(name);
    } else if (name.size > 0) {
        local_time_periods periods = time_zone_resolve_local(zone, local_seconds);
        const zone_offset *offset = is_equal(name, periods.earlier.offset->abbreviation)
                                        ? periods.earlier.offset
                                        : periods.later.offset;
        if (is_equal(name, offset->abbreviation)) {
            *seconds = local_seconds - offset->seconds;
            return true;
        }
        zone = is_equal(name, time_zone_get_name(zone)) ? zone : nullptr;
    }
    if (zone)
        *seconds = time_zone_to_instant(zone, local_seconds);
    return zone != nullptr;
}
