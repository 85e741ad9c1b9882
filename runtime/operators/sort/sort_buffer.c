#include "operators/sort/sort_buffer.h"

static const column *get_keys(const sort_buffer *buffer) {
    return &buffer->records.rows.columns[0];
}

void sort_buffer_append(sort_buffer *buffer, const batch *records, const uint32_t *rows,
                        uint32_t count) {
    batch_buffer_append_rows(&buffer->records, records, rows, count);
    if (count > 0 && get_keys(buffer)->type == COLUMN_PACKED)
        normalized_keys_extend(&buffer->normalized, get_keys(buffer), buffer->records.rows.count);
}

size_t sort_buffer_bytes(const sort_buffer *buffer) {
    return batch_buffer_bytes(&buffer->records) + normalized_keys_bytes(&buffer->normalized) +
           (size_t)buffer->records.rows.count * RADIX_SORT_BYTES_PER_ROW;
}

void sort_buffer_sort(sort_buffer *buffer, bool descending, uint64_t limit) {
    const column *keys =
        buffer->normalized.count > 0 ? &buffer->normalized.strings : get_keys(buffer);
    uint32_t count = buffer->records.rows.count;
    buffer->order = radix_sort_rows(&buffer->radix, keys, count, descending);
    buffer->remaining = (uint32_t)MIN_OF(count, limit);
}

const batch *sort_buffer_next(sort_buffer *buffer) {
    uint32_t count = MIN_OF(buffer->remaining, (uint32_t)BATCH_ROWS);
    if (count == 0)
        return nullptr;
    const batch *sorted =
        batch_gather_rows(&buffer->output, &buffer->records.rows, buffer->order, count);
    buffer->order += count;
    buffer->remaining -= count;
    if (buffer->records.bytes.allocated_bytes > CORE_CACHE_BYTES)
        key_prefetch_payloads(sorted);
    return sorted;
}

void sort_buffer_clear(sort_buffer *buffer) {
    batch_buffer_clear(&buffer->records);
    normalized_keys_clear(&buffer->normalized);
    buffer->remaining = 0;
}

void sort_buffer_free(sort_buffer *buffer) {
    batch_buffer_free(&buffer->records);
    normalized_keys_free(&buffer->normalized);
    radix_sort_free(&buffer->radix);
    batch_gather_free(&buffer->output);
    buffer->remaining = 0;
}
