/* Terminal width, character display width, and the status line. */
#pragma once

#include "base/ffi.h"

bool terminal_is_attached(int descriptor);

/* Draws `line` on stderr, replacing the previous status line. */
void terminal_show_status(const char *line);

/* Erases the status line, if any. Call it before writing other output. */
void terminal_erase_status();

/* Returns the width in columns, or 0 if `descriptor` is not a terminal. */
uint32_t terminal_get_width(int descriptor);

/* Returns the display width of the first UTF-8 character of `text`, or -1 if that is invalid or
 * unprintable. Sets `*character_size` to the character's size in bytes, which is at least 1. */
int terminal_measure_character(const char *text, size_t size, uint32_t *character_size);
