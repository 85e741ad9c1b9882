/* Starts, kills and reaps child processes. Each child leads its own process group, so Ctrl-C at the
 * terminal reaches only the driver, and killing a child also kills its descendants. */
#pragma once

#include "base/prelude.h"

#include <sys/types.h>

enum {
    CHILD_SUPERVISOR_DESCRIPTOR = 3, /* a worker's connection to its supervisor */
    CHILD_DESCRIPTOR_COUNT,
};

/* Starts `program`, searching PATH. The child's descriptor i is `descriptors[i]`, or /dev/null for
 * -1; all other descriptors are closed. Returns 0 on failure. */
pid_t child_process_start(const char *program, const char *const *arguments,
                          const int descriptors[CHILD_DESCRIPTOR_COUNT]);

/* Kills the child's group, without waiting. */
void child_process_kill(pid_t child);

/* Waits for `child` to exit, and returns its waitpid status. */
int child_process_wait(pid_t child);

/* Call in a child process: kills the caller's process group when its parent exits for any
 * reason. */
void child_process_exit_with_parent();
