#include "operators/key/key.h"

#include "base/cpu.h"
#include "text/value_printer.h"
#include "vector/packed_cell.h"
#include "vector/packed_column.h"

constexpr int PREFETCH_DISTANCE = 32;
constexpr int MAX_SINGLE_PREFETCH_SIZE = 16;

static uint32_t identity_selection[BATCH_ROWS];

__attribute__((constructor)) static void initialize_identity_selection() {
    for (uint32_t row = 0; row < BATCH_ROWS; row++)
        identity_selection[row] = row;
}

const uint32_t *key_get_identity_selection() {
    return identity_selection;
}

/* The volatile load throttles the prefetches, which the CPU drops when too many are in flight. */
static void prefetch_slices(const slice *slices, uint32_t count) {
    for (uint32_t row = 0; row < count; row++) {
        slice upcoming = slices[MIN_OF(row + PREFETCH_DISTANCE, count - 1)];
        cpu_prefetch(upcoming.data);
        if (upcoming.size > MAX_SINGLE_PREFETCH_SIZE) {
            cpu_prefetch(upcoming.data + upcoming.size / 2);
            cpu_prefetch(upcoming.data + upcoming.size);
        }
        (void)*(const volatile char *)slices[row].data;
    }
}

void key_prefetch_payloads(const batch *gathered) {
    for (uint32_t index = 0; index < gathered->width; index++)
        if (gathered->columns[index].type != COLUMN_NUMBERS)
            prefetch_slices(gathered->columns[index].slices, gathered->count);
}

static slice get_cell_string(const column *keys, uint32_t row) {
    slice cell = keys->slices[row];
    return keys->type == COLUMN_STRINGS ? cell : packed_get_string(cell.data);
}

static int compare_by_packing(const column *a, uint32_t a_row, const column *b, uint32_t b_row) {
    byte_buffer packed_pair = {};
    packed_append_cell(&packed_pair, a, a_row);
    size_t b_offset = packed_pair.size;
    packed_append_cell(&packed_pair, b, b_row);
    int order = packed_compare(packed_pair.data, packed_pair.data + b_offset);
    byte_buffer_free(&packed_pair);
    return order;
}

int key_compare(const column *a, uint32_t a_row, const column *b, uint32_t b_row) {
    if (a->type == COLUMN_NUMBERS && b->type == COLUMN_NUMBERS) {
        uint64_t left = packed_normalize_number(a->numbers[a_row]);
        uint64_t right = packed_normalize_number(b->numbers[b_row]);
        return (left > right) - (left < right);
    }
    if (packed_cell_tag(a, a_row) == PACKED_STRING && packed_cell_tag(b, b_row) == PACKED_STRING)
        return packed_compare_bytes(get_cell_string(a, a_row), get_cell_string(b, b_row));
    if (a->type != COLUMN_PACKED || b->type != COLUMN_PACKED)
        return compare_by_packing(a, a_row, b, b_row);
    slice left = a->slices[a_row];
    slice right = b->slices[b_row];
    return packed_compare_bytes(left, right) == 0 ? 0 : packed_compare(left.data, right.data);
}

void key_describe(byte_buffer *out, const column *keys, uint32_t row) {
    byte_buffer key = {};
    packed_append_cell(&key, keys, row);
    packed_describe(out, key.data);
    byte_buffer_free(&key);
}

bool key_set_error(error_kind kind, const char *before, const column *keys, uint32_t row,
                   const char *after) {
    byte_buffer key = {};
    key_describe(&key, keys, row);
    error_set(kind, "%s%.*s%s", before, (int)key.size, key.data, after);
    byte_buffer_free(&key);
    return false;
}

bool key_check_has_values(const batch *records) {
    if (records->width > 1 && !records->ragged)
        return true;
    for (uint32_t row = 0; row < records->count; row++)
        if (batch_get_record_width(records, row) == 1)
            return key_set_error(ERROR_INPUT, "the record ", &records->columns[0], row,
                                 " has a key and no value: return both, as in `return key, value`");
    return true;
}

static slice store_normalized_key(normalized_keys *self, const char *packed) {
    self->scratch.size = 0;
    packed_append_normalized_key(&self->scratch, packed);
    size_t size = self->scratch.size;
    return (slice){memcpy(arena_allocate(&self->bytes, size), self->scratch.data, size),
                   (uint32_t)size};
}

void normalized_keys_extend(normalized_keys *self, const column *keys, uint32_t end) {
    byte_buffer_reserve(&self->slices, (end - self->count) * sizeof(slice));
    slice *slices = (slice *)self->slices.data;
    byte_buffer key = {};
    for (uint32_t row = self->count; row < end; row++) {
        if (keys->type == COLUMN_PACKED) {
            slices[row] = store_normalized_key(self, keys->slices[row].data);
        } else {
            key.size = 0;
            packed_append_cell(&key, keys, row);
            slices[row] = store_normalized_key(self, key.data);
        }
    }
    byte_buffer_free(&key);
    self->count = end;
    self->slices.size = end * sizeof(slice);
    self->strings = (column){.type = COLUMN_STRINGS, .slices = slices};
}

size_t normalized_keys_bytes(const normalized_keys *self) {
    return self->slices.size + self->bytes.allocated_bytes;
}

void normalized_keys_clear(normalized_keys *self) {
    self->count = 0;
    self->slices.size = 0;
    arena_clear(&self->bytes);
}

void normalized_keys_free(normalized_keys *self) {
    byte_buffer_free(&self->slices);
    byte_buffer_free(&self->scratch);
    arena_free(&self->bytes);
    *self = (normalized_keys){};
}
