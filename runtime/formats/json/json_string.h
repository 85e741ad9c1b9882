/* Scans and unescapes JSON strings in padded, zero-terminated text. */
#pragma once

#include "base/arena.h"
#include "base/cpu.h"

#if CPU_X86
#include <emmintrin.h>
#endif

/* Returns the first quote, backslash, control character or non-ASCII byte in `text`. */
static inline const char *json_skip_plain(const char *text) {
#if CPU_X86
    for (;; text += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)text);
        __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                     _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        int found =
            _mm_movemask_epi8(_mm_or_si128(marks, _mm_cmplt_epi8(bytes, _mm_set1_epi8(' '))));
        if (found)
            return text + __builtin_ctz((unsigned)found);
    }
#else
    while ((int8_t)*text >= ' ' && *text != '"' && *text != '\\')
        text++;
    return text;
#endif
}

/* Decodes the escape or surrogate pair at `text`. Returns its end, or nullptr if it is malformed or
 * an unpaired surrogate. */
const char *json_read_escape(const char *text, uint32_t *code_point);

/* Slow path of json_read_string, for strings with escapes or non-ASCII bytes. */
slice json_read_string_slow(const char **text, byte_arena *arena);

/* Returns the value of the validated string whose opening quote is at `*text`, and advances `*text`
 * past the closing quote. Copies to `arena` only if the string has escapes. */
static inline slice json_read_string(const char **text, byte_arena *arena) {
    const char *start = *text + 1, *end = json_skip_plain(start);
    if (*end != '"')
        return json_read_string_slow(text, arena);
    *text = end + 1;
    return (slice){start, (uint32_t)(end - start)};
}
