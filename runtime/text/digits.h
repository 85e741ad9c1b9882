/* SWAR parsing of eight decimal digits at a time. A word holds text in little-endian order. */
#pragma once

#include "base/prelude.h"

#include <string.h>

#define EACH_BYTE(byte) (0x0101010101010101u * (uint8_t)(byte))

static inline bool digits_is_digit(char byte) {
    return (unsigned)(byte - '0') < 10;
}

/* Loads eight bytes of `text`, mapping '0' to '9' to the values 0 to 9. */
static inline uint64_t digits_load(const char *text) {
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return word ^ EACH_BYTE('0');
}

/* Returns a mask with the top bit set in each non-digit byte of a digits_load result. */
static inline uint64_t digits_find_non_digits(uint64_t word) {
    return (((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x76)) | word) & EACH_BYTE(0x80);
}

/* Returns the integer value of a digits_load result that holds eight digits. */
static inline uint32_t digits_to_integer(uint64_t word) {
    uint64_t pairs = (word * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
    uint64_t fours = (pairs * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
    return (uint32_t)((fours * (10000ull << 32 | 1)) >> 32);
}
