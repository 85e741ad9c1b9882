/* Whitespace trimming for slices. */
#pragma once

#include "base/bytes.h"

/* Returns `text` without its leading and trailing spaces (0x20 only). */
static inline slice trim_spaces(slice text) {
    for (; text.size > 0 && text.data[0] == ' '; text.size--)
        text.data++;
    while (text.size > 0 && text.data[text.size - 1] == ' ')
        text.size--;
    return text;
}

static inline bool is_ascii_whitespace(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Returns `text` without its leading and trailing ASCII whitespace. */
static inline slice trim_whitespace(slice text) {
    for (; text.size > 0 && is_ascii_whitespace(text.data[0]); text.size--)
        text.data++;
    while (text.size > 0 && is_ascii_whitespace(text.data[text.size - 1]))
        text.size--;
    return text;
}
