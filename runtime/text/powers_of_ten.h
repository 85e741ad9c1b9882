/* Powers of ten, for converting between decimal and binary. */
#pragma once

#include "base/prelude.h"

typedef unsigned __int128 uint128;

constexpr int POWERS_MIN_EXPONENT = -330;
constexpr int POWERS_MAX_EXPONENT = 330;
constexpr int POWERS_MAX_EXACT_128 = 55; /* 10^0 to 10^55 are exact in a 128-bit significand */
constexpr int POWERS_MAX_EXACT_DOUBLE = 22;

/* The powers of ten that a double represents exactly. */
extern const double powers_exact_doubles[POWERS_MAX_EXACT_DOUBLE + 1];

/* Returns the leading 128 bits of 10^exponent, rounded down. */
uint128 powers_get_significand(int exponent);

/* floor(log2(10^exponent)) */
static inline int powers_get_binary_exponent(int exponent) {
    return (exponent * 1741647) >> 19;
}
