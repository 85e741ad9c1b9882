/* A kernel that joins input 0 (left) with input 1 (right) on their first values. It emits the key,
 * the left values, then the right values, with one nil for an absent side.
 *
 * Add all of the build side first. Matches are then emitted as each probe-side batch is added, in
 * probe order. If the build side exceeded the budget, all matches are emitted after kernel_finish,
 * in the same order. Every record must have a value, except in a semi or anti join. */
#pragma once

#include "base/ffi.h"
#include "vector/kernel.h"

typedef enum join_kind {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_RIGHT,
    JOIN_FULL,
    JOIN_SEMI, /* the left records that have a match, unchanged */
    JOIN_ANTI, /* the left records that have no match, unchanged */
} join_kind;

/* The bits of joiner_get_key_kinds. */
enum {
    KEY_KIND_NUMBER = 1,
    KEY_KIND_STRING = 2,
    KEY_KIND_OTHER = 4,
    KEY_KIND_LIST_STARTING_WITH_NUMBER = 8,
    KEY_KIND_LIST_STARTING_WITH_STRING = 16
};

NODISCARD kernel *joiner_create(join_kind kind, uint32_t build_input, size_t memory_budget);

/* Makes a key that is or contains null an error on either input. By default null equals null. */
void joiner_reject_null_keys(kernel *base);

/* Discards the probe side, finished or not, and keeps the build side to be probed again. */
void joiner_restart(kernel *base);

/* Returns the KEY_KIND_* bits of the keys of `input`, or 0 if it has had no records. */
uint32_t joiner_get_key_kinds(const kernel *base, uint32_t input);

/* Appends the first key of `input` as text, if the input has had a record. */
void joiner_describe_key(const kernel *base, uint32_t input, byte_buffer *out);

/* Fails if one side's keys are all numbers and the other's are all strings, or likewise for the
 * first items of list keys. One partition cannot decide this, so the caller passes the union of the
 * kinds over all partitions. The examples come from joiner_describe_key. */
NODISCARD bool joiner_check_key_kinds(uint32_t left_kinds, const char *left_example,
                                      uint32_t right_kinds, const char *right_example);

/* Whether output that has spilled is sorted into the unspilled order, as it is by default. Call
 * this before kernel_finish. */
void joiner_set_ordered(kernel *base, bool is_ordered);
