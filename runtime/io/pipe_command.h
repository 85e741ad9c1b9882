/* A child process that filters bytes, for `pipe`. It shares its parent's stderr, and is killed
 * when its parent dies. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"

typedef struct pipe_command pipe_command;

/* The result of one pipe_command_exchange call. */
typedef struct pipe_command_progress {
    size_t consumed_size; /* input bytes written, or dropped because the child closed stdin */
    slice output;         /* valid until the next call */
    bool has_exited;      /* the child has closed its output and exited with status 0 */
} pipe_command_progress;

/* Both arrays are null-terminated. Each of `variables` is "NAME=value" and is added to the
 * environment. */
pipe_command *pipe_command_start(const char *const *arguments, const char *const *variables);

/* Blocks until the child consumes input or produces output. A `size` of 0 closes its stdin. Fails
 * if the child exits with a nonzero status. */
NODISCARD bool pipe_command_exchange(pipe_command *child, const char *input, size_t size,
                                     pipe_command_progress *progress);

/* Kills the child if it still runs. */
void pipe_command_destroy(pipe_command *child);
