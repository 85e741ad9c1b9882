/* Reads lines from the terminal with libedit, which is loaded with dlopen on first use. */
#pragma once

#include "base/ffi.h"

typedef enum line_editor_status {
    LINE_READ,
    LINE_INTERRUPTED,
    LINE_END_OF_INPUT,
} line_editor_status;

/* The Tab completion callback. `text` is the line before the cursor. It may print and call
 * line_editor_insert. Returns true if it printed, so that the line is redrawn. */
typedef bool (*line_completer)(const char *text, size_t size);

/* `history_path` may be nullptr. */
NODISCARD bool line_editor_open(const char *history_path, line_completer complete);

/* Sets `*line` to the input, including the newline. `*line` is valid until the next call. */
line_editor_status line_editor_read(const char *prompt, const char **line);

/* Returns the first buffered (typed-ahead or pasted) character that is not a space or tab, or 0. */
char line_editor_peek();

void line_editor_insert(const char *text);

/* Adds `entry` to the history, and saves the history file. */
void line_editor_add_history(const char *entry);
