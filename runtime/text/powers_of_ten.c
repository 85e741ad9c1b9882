#include "text/powers_of_ten.h"

#include <pthread.h>

const double powers_exact_doubles[POWERS_MAX_EXACT_DOUBLE + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};

/* A little-endian big integer, at least 128 bits wider than 10^POWERS_MAX_EXPONENT. */
constexpr int LIMB_COUNT = 22;
typedef struct big_integer {
    uint64_t limbs[LIMB_COUNT];
} big_integer;

static uint128 significands[POWERS_MAX_EXPONENT - POWERS_MIN_EXPONENT + 1];

static void multiply_by_ten(big_integer *number) {
    uint128 carry = 0;
    for (int i = 0; i < LIMB_COUNT; i++) {
        carry += (uint128)number->limbs[i] * 10;
        number->limbs[i] = (uint64_t)carry;
        carry >>= 64;
    }
}

static void divide_by_ten(big_integer *number) {
    uint128 remainder = 0;
    for (int i = LIMB_COUNT - 1; i >= 0; i--) {
        remainder = remainder << 64 | number->limbs[i];
        number->limbs[i] = (uint64_t)(remainder / 10);
        remainder %= 10;
    }
}

static uint128 get_leading_bits(const big_integer *number) {
    int top = LIMB_COUNT - 1;
    while (top > 2 && number->limbs[top] == 0)
        top--;
    int zeros = __builtin_clzll(number->limbs[top]);
    uint128 high = (uint128)number->limbs[top] << 64 | number->limbs[top - 1];
    return high << zeros | (uint128)number->limbs[top - 2] >> (64 - zeros);
}

static void compute_significands() {
    big_integer positive_power = {.limbs[2] = 1};
    for (int exponent = 0; exponent <= POWERS_MAX_EXPONENT; exponent++) {
        significands[exponent - POWERS_MIN_EXPONENT] = get_leading_bits(&positive_power);
        multiply_by_ten(&positive_power);
    }
    big_integer negative_power = {.limbs[LIMB_COUNT - 1] = 1};
    for (int exponent = -1; exponent >= POWERS_MIN_EXPONENT; exponent--) {
        divide_by_ten(&negative_power);
        significands[exponent - POWERS_MIN_EXPONENT] = get_leading_bits(&negative_power);
    }
}

uint128 powers_get_significand(int exponent) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compute_significands);
    return significands[exponent - POWERS_MIN_EXPONENT];
}
