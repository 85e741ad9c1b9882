/* Keys are stored in a column, indexed by slot. Lookups use a dense index while the keys are
 * integers in a narrow range, and a hash index otherwise. The choice is repeated whenever the
 * current index must grow, and never changes a slot. */
#include "operators/hash_table/key_table.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "base/switches.h"
#include "operators/hash_table/dense_index.h"
#include "operators/hash_table/inline_key_index.h"
#include "operators/key/key.h"
#include "vector/batch_buffer.h"

#include <stdlib.h>

/* Small enough that a chunk's buckets stay cached between passes. */
constexpr int CHUNK_ROWS = 512;
constexpr int PREFETCH_DISTANCE = 12;
constexpr int INDEX_BYTES_PER_KEY = 48;

struct key_table {
    batch_buffer keys;
    uint32_t count; /* during key_table_assign, includes new keys not yet in `keys` */
    uint32_t expected_count;
    bool may_be_dense;
    dense_index dense;
    inline_key_index hash_index;
    key_assignment assignment;

    /* The remaining fields need no initialization. */
    uint32_t slots[BATCH_ROWS];
    uint32_t new_group_rows[BATCH_ROWS];
    uint32_t existing_group_rows[BATCH_ROWS];
    uint32_t existing_group_slots[BATCH_ROWS];
};

key_table *key_table_create() {
    key_table *table = memory_allocate(sizeof *table);
    memset(table, 0, offsetof(key_table, slots));
    table->may_be_dense = switch_is_on("dense_keys");
    return table;
}

static const column *get_stored_keys(const key_table *table) {
    return &table->keys.rows.columns[0];
}

/* Choosing an index */

static bool try_dense_index(key_table *table, const column *keys, uint32_t count) {
    if (!table->may_be_dense || keys->type != COLUMN_NUMBERS ||
        (table->count > 0 && get_stored_keys(table)->type != COLUMN_NUMBERS) ||
        !dense_index_build(&table->dense, get_stored_keys(table)->numbers, table->count,
                           keys->numbers, count,
                           MAX_OF(table->count + count, table->expected_count)))
        return false;
    switch_record_use("dense_keys");
    inline_key_index_free(&table->hash_index);
    return true;
}

static void reserve_hash_index(key_table *table, uint32_t extra_capacity) {
    bool was_dense = table->dense.slots != nullptr;
    dense_index_free(&table->dense);
    inline_key_index_reserve(&table->hash_index,
                             MAX_OF(table->count + extra_capacity, table->expected_count));
    for (uint32_t first = 0; was_dense && first < table->count; first += CHUNK_ROWS) {
        inline_key encoded_keys[CHUNK_ROWS];
        uint32_t count = MIN_OF(table->count - first, (uint32_t)CHUNK_ROWS);
        inline_key_encode_column(get_stored_keys(table), first, count, inline_key_index_get_salt(),
                                 encoded_keys);
        for (uint32_t i = 0; i < count; i++) {
            cpu_prefetch(inline_key_index_get_home_bucket(
                &table->hash_index, &encoded_keys[MIN_OF(i + PREFETCH_DISTANCE, count - 1)]));
            inline_key_index_add(&table->hash_index, &encoded_keys[i], first + i);
        }
    }
}

/* Ensures capacity for `keys`. Returns true, and writes `positions`, if the index is dense. */
static bool reserve_index(key_table *table, const column *keys, uint32_t count,
                          uint32_t *positions) {
    if (table->hash_index.buckets && table->count + count <= table->hash_index.capacity)
        return false;
    if (table->dense.slots && keys->type == COLUMN_NUMBERS &&
        dense_index_locate(&table->dense, keys->numbers, count, positions))
        return true;
    if (try_dense_index(table, keys, count))
        return dense_index_locate(&table->dense, keys->numbers, count, positions);
    reserve_hash_index(table, count);
    return false;
}

void key_table_reserve(key_table *table, uint32_t count) {
    table->expected_count = MIN_OF(count, (uint32_t)KEY_TABLE_MAX_KEYS);
}

/* Searching */

static inline uint32_t allocate_slot(key_table *table, uint32_t row) {
    table->new_group_rows[table->count - table->keys.rows.count] = row;
    return table->count++;
}

static void assign_dense(key_table *table, const uint32_t *positions, uint32_t count) {
    if (dense_index_read_slots(&table->dense, positions, count, table->slots))
        return;
    uint32_t absent_rows[BATCH_ROWS];
    uint32_t absent_count = 0;
    for (uint32_t row = 0; row < count; row++) {
        absent_rows[absent_count] = row;
        absent_count += table->slots[row] == KEY_ABSENT;
    }
    for (uint32_t i = 0; i < absent_count; i++) {
        uint32_t row = absent_rows[i];
        uint32_t *slot = &table->dense.slots[positions[row]];
        if (*slot == KEY_ABSENT)
            *slot = allocate_slot(table, row);
        table->slots[row] = *slot;
    }
}

static bool slot_has_key(const key_table *table, uint32_t slot, const column *keys, uint32_t row) {
    uint32_t stored_count = table->keys.rows.count;
    if (slot < stored_count)
        return key_compare(get_stored_keys(table), slot, keys, row) == 0;
    return key_compare(keys, table->new_group_rows[slot - stored_count], keys, row) == 0;
}

/* Searches all candidate buckets for one key, and inserts a missing key if `inserts` is true. */
static inline uint32_t probe_slow_path(key_table *table, const inline_key *encoded_key,
                                       const column *keys, uint32_t row, bool inserts) {
    index_bucket *bucket = inline_key_index_get_home_bucket(&table->hash_index, encoded_key);
    for (;; bucket = inline_key_index_get_next_bucket(&table->hash_index, bucket)) {
        for (unsigned lanes = index_bucket_match_lanes(bucket, encoded_key); lanes;
             lanes &= lanes - 1) {
            uint32_t slot = bucket->slots[__builtin_ctz(lanes)];
            if (!inline_key_is_fingerprint(encoded_key) || slot_has_key(table, slot, keys, row))
                return slot;
        }
        if (!index_bucket_is_full(bucket))
            break;
    }
    if (!inserts)
        return KEY_ABSENT;
    uint32_t slot = allocate_slot(table, row);
    index_bucket_add(bucket, encoded_key, slot);
    return slot;
}

/* Always returns false for slices shorter than 8 bytes. */
static inline bool have_same_bytes(slice a, slice b) {
    if (a.size != b.size || a.size < sizeof(uint64_t))
        return false;
    size_t last = a.size - sizeof(uint64_t);
    uint64_t difference = packed_load_u64(a.data + last) ^ packed_load_u64(b.data + last);
    for (size_t position = 0; position < last; position += sizeof(uint64_t))
        difference |= packed_load_u64(a.data + position) ^ packed_load_u64(b.data + position);
    return difference == 0;
}

/* Resolves the fingerprints whose keys equal the stored keys byte for byte, and returns the new
 * length of `unresolved`. As a separate pass from probe_slow_path, its cache misses overlap. */
static uint32_t resolve_identical_keys(const key_table *table, const inline_key *encoded_keys,
                                       const slice *keys, uint32_t *slots, uint32_t *unresolved,
                                       uint32_t count) {
    const slice *stored = get_stored_keys(table)->slices;
    uint32_t last_slot = table->keys.rows.count - 1;
    uint32_t candidate_slots[CHUNK_ROWS];
    for (uint32_t i = 0; i < count; i++) {
        inline_key_index_prefetch_overflow(
            &table->hash_index,
            &encoded_keys[unresolved[MIN_OF(i + PREFETCH_DISTANCE, count - 1)]]);
        candidate_slots[i] = MIN_OF(
            inline_key_index_find_first_slot(&table->hash_index, &encoded_keys[unresolved[i]]),
            last_slot);
    }
    uint32_t remaining_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        slice upcoming = stored[candidate_slots[MIN_OF(i + PREFETCH_DISTANCE, count - 1)]];
        cpu_prefetch(&stored[candidate_slots[MIN_OF(i + 2 * PREFETCH_DISTANCE, count - 1)]]);
        cpu_prefetch(upcoming.data);
        cpu_prefetch(upcoming.data + upcoming.size);
        uint32_t position = unresolved[remaining_count] = unresolved[i];
        slots[position] = candidate_slots[i];
        remaining_count += !have_same_bytes(stored[candidate_slots[i]], keys[position]);
    }
    return remaining_count;
}

static bool has_fingerprint(const inline_key *encoded_keys, const uint32_t *unresolved,
                            uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (inline_key_is_fingerprint(&encoded_keys[unresolved[i]]))
            return true;
    return false;
}

static void probe_hash_index(key_table *table, const column *keys, uint32_t count, bool inserts) {
    bool can_compare_bytes = keys->type != COLUMN_NUMBERS && table->keys.rows.count > 0 &&
                             get_stored_keys(table)->type == keys->type;
    for (uint32_t first = 0; first < count; first += CHUNK_ROWS) {
        inline_key encoded_keys[CHUNK_ROWS];
        uint32_t unresolved[CHUNK_ROWS];
        uint32_t *slots = table->slots + first;
        uint32_t size = MIN_OF(count - first, (uint32_t)CHUNK_ROWS);
        inline_key_encode_column(keys, first, size, inline_key_index_get_salt(), encoded_keys);
        uint32_t remaining_count =
            inline_key_index_probe(&table->hash_index, encoded_keys, size, slots, unresolved);
        if (can_compare_bytes && has_fingerprint(encoded_keys, unresolved, remaining_count))
            remaining_count = resolve_identical_keys(table, encoded_keys, keys->slices + first,
                                                     slots, unresolved, remaining_count);
        for (uint32_t i = 0; i < remaining_count; i++) {
            uint32_t position = unresolved[i];
            inline_key_index_prefetch_overflow(
                &table->hash_index,
                &encoded_keys[unresolved[MIN_OF(i + PREFETCH_DISTANCE, remaining_count - 1)]]);
            slots[position] =
                probe_slow_path(table, &encoded_keys[position], keys, first + position, inserts);
        }
    }
}

static void list_existing_group_rows(key_table *table, uint32_t count, uint32_t new_group_count) {
    bool is_existing[BATCH_ROWS];
    memset(is_existing, true, count);
    for (uint32_t i = 0; i < new_group_count; i++)
        is_existing[table->new_group_rows[i]] = false;
    size_t existing_count = 0;
    for (size_t row = 0; row < count; row++) {
        table->existing_group_rows[existing_count] = (uint32_t)row;
        table->existing_group_slots[existing_count] = table->slots[row];
        existing_count += is_existing[row];
    }
}

const key_assignment *key_table_assign(key_table *table, const column *keys, uint32_t count) {
    uint32_t first_new_slot = table->count;
    uint32_t positions[BATCH_ROWS];
    if (reserve_index(table, keys, count, positions))
        assign_dense(table, positions, count);
    else
        probe_hash_index(table, keys, count, true);

    uint32_t new_group_count = table->count - first_new_slot;
    table->assignment = (key_assignment){
        .first_new_slot = first_new_slot,
        .new_group_count = new_group_count,
        .existing_row_count = count - new_group_count,
        .new_group_rows = table->new_group_rows,
        .existing_group_rows = key_get_identity_selection(),
        .existing_group_slots = table->slots,
        .slots = table->slots,
    };
    if (new_group_count > 0) {
        batch records = {.count = count, .width = 1, .columns = {*keys}};
        batch_buffer_append_rows(&table->keys, &records, table->new_group_rows, new_group_count);
        list_existing_group_rows(table, count, new_group_count);
        table->assignment.existing_group_rows = table->existing_group_rows;
        table->assignment.existing_group_slots = table->existing_group_slots;
    }
    return &table->assignment;
}

const uint32_t *key_table_find(key_table *table, const column *keys, uint32_t count) {
    if (table->dense.slots && keys->type == COLUMN_NUMBERS) {
        uint32_t positions[BATCH_ROWS];
        dense_index_locate(&table->dense, keys->numbers, count, positions);
        dense_index_read_slots(&table->dense, positions, count, table->slots);
    } else {
        if (!table->hash_index.buckets)
            reserve_hash_index(table, 0);
        probe_hash_index(table, keys, count, false);
    }
    return table->slots;
}

uint32_t key_table_count(const key_table *table) {
    return table->count;
}

void key_table_get_keys(const key_table *table, uint32_t first_slot, column *keys) {
    *keys = *get_stored_keys(table);
    if (first_slot == 0)
        return;
    if (keys->type == COLUMN_NUMBERS)
        keys->numbers += first_slot;
    else
        keys->slices += first_slot;
}

size_t key_table_bytes(const key_table *table) {
    return batch_buffer_bytes(&table->keys) + (size_t)table->count * INDEX_BYTES_PER_KEY;
}

void key_table_clear(key_table *table) {
    batch_buffer_clear(&table->keys);
    dense_index_clear(&table->dense);
    inline_key_index_clear(&table->hash_index);
    table->count = 0;
}

void key_table_destroy(key_table *table) {
    if (!table)
        return;
    batch_buffer_free(&table->keys);
    dense_index_free(&table->dense);
    inline_key_index_free(&table->hash_index);
    free(table);
}
