/* The web UI's event log: JSON entries with increasing sequence numbers. A browser requests the
 * entries after the last sequence number it has, and a report embeds all entries.
 *
 * The driver thread writes and the server thread reads, so the server never accesses Lua, the
 * lineage or the scheduler. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"

/* Appends a copy of `json`, and returns its sequence number. `job` is the owning job's id, or 0 for
 * none. Removes the entry numbered `replaced_sequence`, if it exists. */
uint64_t event_feed_add(uint32_t job, const char *json, size_t size, uint64_t replaced_sequence);

/* Removes the entries of all jobs with an id below `job`. */
void event_feed_remove_jobs_before(uint32_t job);

uint64_t event_feed_get_last_sequence();

/* Appends {"last": N, "entries": [...]} with the entries numbered above `after_sequence`, and
 * returns N. */
uint64_t event_feed_read(uint64_t after_sequence, byte_buffer *json);
