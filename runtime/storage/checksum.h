/* The checksum of every stored structure: 64-bit XXH3. */
#pragma once

#include "base/cpu.h"

#if CPU_X86
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

/* Structures are written to files in their in-memory layout. */
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored numbers are little-endian");

static inline uint64_t checksum_compute(const void *bytes, size_t size) {
    return XXH3_64bits(bytes, size);
}

/* Extends the checksum of a sequence with the sequence's next `value`. */
static inline uint64_t checksum_chain(uint64_t previous_checksum, uint64_t value) {
    uint64_t pair[] = {previous_checksum, value};
    return checksum_compute(pair, sizeof pair);
}
