/* Maps keys to dense slots 0, 1, 2... in order of first appearance. Keys compare by content,
 * regardless of column type, and are stored in the representation of their first appearance.
 *
 * Each call takes at most BATCH_ROWS keys. A result is valid until the next call on the table, but
 * the bytes that a key's slice points to are valid until key_table_clear. */
#pragma once

#include "base/ffi.h"
#include "vector/batch.h"

enum {
    KEY_ABSENT = 0x7fffffff,      /* the slot of a key that is not in the table */
    KEY_TABLE_MAX_KEYS = 1 << 30, /* the caller must spill or fail before exceeding this */
};

typedef struct key_table key_table;

/* The rows of a batch, split so that a reducer's loops need no branch: first initialize an
 * accumulator from each of `new_group_rows`, then merge each of `existing_group_rows`. Rows count
 * from 0. */
typedef struct key_assignment {
    uint32_t first_new_slot;
    uint32_t new_group_count;
    uint32_t existing_row_count;
    const uint32_t *new_group_rows;       /* entry i created slot `first_new_slot + i` */
    const uint32_t *existing_group_rows;  /* all other rows, ascending */
    const uint32_t *existing_group_slots; /* parallel to `existing_group_rows` */
    const uint32_t *slots;                /* the slot of every row */
} key_assignment;

NODISCARD key_table *key_table_create();

/* Hints that the table will hold `count` keys, to avoid repeated growth. */
void key_table_reserve(key_table *table, uint32_t count);

/* Returns each key's slot, inserting the keys that are new. */
const key_assignment *key_table_assign(key_table *table, const column *keys, uint32_t count);

/* Returns each key's slot, or KEY_ABSENT. */
const uint32_t *key_table_find(key_table *table, const column *keys, uint32_t count);

uint32_t key_table_count(const key_table *table);

/* Sets `keys` to a view of the stored keys, starting at `first_slot`. */
void key_table_get_keys(const key_table *table, uint32_t first_slot, column *keys);

/* Estimates the memory of the keys and their index. The result depends only on the keys. */
size_t key_table_bytes(const key_table *table);

/* Removes all keys, and keeps the memory for reuse. */
void key_table_clear(key_table *table);

/* Accepts nullptr. */
void key_table_destroy(key_table *table);
