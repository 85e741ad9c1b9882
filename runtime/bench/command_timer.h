/* Times a command, for `sinter bench`. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"

typedef struct command_metrics {
    double seconds;
    double peak_memory; /* in bytes: the sum of the peak RSS of all processes */
} command_metrics;

/* Runs the nullptr-terminated `arguments` with no shell and no stdin, and appends the command's
 * stdout to `output`. `sample_memory` costs a little CPU time. Fails unless the exit status is
 * 0. */
NODISCARD bool command_timer_run(const char *const *arguments, bool sample_memory,
                                 byte_buffer *output, command_metrics *result);
