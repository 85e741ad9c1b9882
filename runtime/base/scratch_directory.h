/* The process's private directory of temporary files, which has no subdirectories.
 *
 * The owner holds an flock on the directory, so an unlocked directory belongs to a dead process. */
#pragma once

#include "base/ffi.h"

/* Returns the directory's absolute path, or nullptr on failure. The first call creates it in
 * `parent` (if nullptr, in $TMPDIR or /tmp), and removes the abandoned scratch directories of this
 * user and host there. The directory is removed at exit. */
const char *scratch_directory_get_path(const char *parent);

/* Removes the directory if it exists. Async-signal-safe. */
void scratch_directory_remove();
