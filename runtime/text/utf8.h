/* UTF-8 as Unicode defines it: no overlong forms, no surrogates, nothing past U+10FFFF. */
#pragma once

#include "base/bytes.h"

/* Returns the size of the first character of `text`, or 0 if it is malformed or truncated. */
uint32_t utf8_character_size(const char *text, size_t available);

bool utf8_is_valid(slice text);

/* Writes up to four bytes, and returns their end. */
char *utf8_write(char *out, uint32_t code_point);
