/* Decodes tzdata's TZif files, version 2 or later (RFC 9636). */
#pragma once

#include "text/datetime/zone_rule.h"

/* `offsets[i]` applies before `transitions[i]`, and `offsets[transition_count]` after the last
 * transition unless there is a rule. */
typedef struct zone_history {
    uint32_t transition_count;
    int64_t *transitions; /* increasing */
    zone_offset *offsets;
    bool has_rule;
    zone_rule rule;
} zone_history;

/* Returns false if the untrusted `file` is malformed or counts leap seconds. Sets no error. Call
 * zone_history_free in either case. */
NODISCARD bool tzif_decode(slice file, zone_history *history);

void zone_history_free(zone_history *history);
