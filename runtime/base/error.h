/* The thread-local last error. A failing function sets it and returns false or nullptr. */
#pragma once

#include "base/ffi.h"

typedef enum error_kind {
    ERROR_NONE,
    ERROR_INPUT,      /* the user's data or call is wrong */
    ERROR_IO,         /* the system or the network failed */
    ERROR_BLOCK_LOST, /* a block is missing or damaged, and lineage can rebuild it */
    ERROR_MEMORY,     /* an operator exceeds its memory budget */
    ERROR_CANCELLED,
} error_kind;

/* Returns false, so that a caller can write `return error_set(...)`. The arguments may include
 * the current message. */
bool error_set(error_kind kind, const char *format, ...) PRINTF_LIKE(2);

/* Sets an ERROR_IO whose message ends with the text of errno. Returns false. */
bool error_set_from_errno(const char *format, ...) PRINTF_LIKE(1);

void error_clear();
error_kind error_get_kind();
const char *error_get_message();

/* Preserves the last error across cleanup code that may overwrite it. Pass each saved_error to
 * error_restore exactly once. */
typedef struct saved_error {
    error_kind kind;
    char *message;
} saved_error;

saved_error error_save();
void error_restore(saved_error saved);
