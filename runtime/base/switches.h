/* Switches that disable optimisations, so that tests can check that results do not depend on them.
 * SINTER_DISABLE is a comma-separated list of switch names, or `all`. */
#pragma once

#include "base/ffi.h"

bool switch_is_on(const char *name);

/* Returns the name at `index` in alphabetical order, or nullptr if `index` is out of range. */
const char *switch_get_name(size_t index);

/* Records that the optimisation `name` has run: appends `name` as a line to the file that
 * SINTER_SWITCH_LOG names, once per process. Call it at most once per batch. */
void switch_record_use(const char *name);
