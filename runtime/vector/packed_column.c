#include "vector/packed_column.h"

#include "vector/packed_cell.h"

bool packed_column_has_nil(const column *values, uint32_t count) {
    for (uint32_t row = 0; row < count; row++)
        if (packed_get_tag(values->slices[row].data) == PACKED_NIL)
            return true;
    return false;
}

void packed_append_cell(byte_buffer *out, const column *values, uint32_t row) {
    size_t size = packed_cell_size(values, row);
    packed_write_cell(byte_buffer_reserve(out, size), values, row);
    out->size += size;
}

uint32_t packed_get_record_width(const batch *records, uint32_t row) {
    return batch_get_record_width(records, row);
}

static inline bool all_start_with(const slice *values, uint32_t count, const char *prefix,
                                  uint32_t size) {
    for (uint32_t row = 0; row < count; row++)
        if (values[row].size < size || memcmp(values[row].data, prefix, size) != 0)
            return false;
    return true;
}

bool packed_column_has_prefix(const column *values, uint32_t count, const char *prefix,
                              uint32_t size) {
    /* Constant sizes let the compiler inline memcmp for a tag and for a list header. */
    if (size == PACKED_TAG_SIZE)
        return all_start_with(values->slices, count, prefix, PACKED_TAG_SIZE);
    if (size == PACKED_HEADER_SIZE)
        return all_start_with(values->slices, count, prefix, PACKED_HEADER_SIZE);
    return all_start_with(values->slices, count, prefix, size);
}
