/* Size computation, validation and buffer appends for packed values. */
#include "variant/packed_access.h"

static const char *skip_values(const char *value, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        value += packed_size(value);
    return value;
}

size_t packed_size(const char *value) {
    switch (packed_get_tag(value)) {
    case PACKED_NUMBER:
    case PACKED_INT64:
    case PACKED_UINT64:
        return PACKED_NUMBER_SIZE;
    case PACKED_STRING:
    case PACKED_CONVERSION_ERROR:
        return PACKED_HEADER_SIZE + (size_t)packed_get_count(value);
    case PACKED_NUMBER_LIST:
        return PACKED_HEADER_SIZE + packed_get_count(value) * sizeof(double);
    case PACKED_LIST:
        return (size_t)(skip_values(value + PACKED_HEADER_SIZE, packed_get_count(value)) - value);
    case PACKED_MAP:
    case PACKED_ROW:
        return (size_t)(skip_values(packed_get_map_values(value), packed_get_count(value)) - value);
    default:
        return 1;
    }
}

bool packed_contains_null(const char *value) {
    packed_tag tag = packed_get_tag(value);
    if (tag != PACKED_LIST && tag != PACKED_MAP && tag != PACKED_ROW)
        return tag == PACKED_NULL;
    const char *item =
        tag == PACKED_LIST ? value + PACKED_HEADER_SIZE : packed_get_map_values(value);
    for (uint32_t count = packed_get_count(value); count > 0; count--, item += packed_size(item))
        if (packed_contains_null(item))
            return true;
    return false;
}

/* Each validate function returns the end of the validated bytes, or nullptr if they are
 * malformed. */
static const char *validate_value(const char *value, const char *end, int depth);

static const char *validate_size(const char *start, const char *end, size_t size) {
    return size <= (size_t)(end - start) ? start + size : nullptr;
}

static const char *validate_values(const char *value, const char *end, uint32_t count, int depth) {
    for (uint32_t i = 0; value && i < count; i++)
        value = validate_value(value, end, depth);
    return value;
}

static const char *validate_map(const char *map, const char *end, int depth) {
    const char *keys = validate_size(map, end, PACKED_MAP_HEADER_SIZE);
    if (!keys)
        return nullptr;
    uint32_t count = packed_get_count(map);
    const char *values = validate_size(keys, end, packed_load_u32(map + PACKED_HEADER_SIZE));
    if (!values || validate_values(keys, values, count, depth) != values)
        return nullptr;
    if (packed_get_tag(map) == PACKED_ROW)
        for (const char *name = keys; name < values; name += packed_size(name))
            if (packed_get_tag(name) != PACKED_STRING)
                return nullptr;
    return validate_values(values, end, count, depth);
}

static const char *validate_table(const char *table, const char *end, int depth) {
    const char *items = validate_size(table, end, PACKED_HEADER_SIZE);
    if (!items || depth > PACKED_MAX_DEPTH)
        return nullptr;
    uint32_t count = packed_get_count(table);
    switch (packed_get_tag(table)) {
    case PACKED_NUMBER_LIST:
        return count ? validate_size(items, end, count * sizeof(double)) : nullptr;
    case PACKED_LIST:
        return validate_values(items, end, count, depth);
    default:
        return validate_map(table, end, depth);
    }
}

static const char *validate_value(const char *value, const char *end, int depth) {
    if (value == end)
        return nullptr;
    switch (packed_get_tag(value)) {
    case PACKED_NIL:
    case PACKED_NULL:
    case PACKED_FALSE:
    case PACKED_TRUE:
        return value + 1;
    case PACKED_ABSENT:
        return depth == 0 ? value + 1 : nullptr;
    case PACKED_NUMBER:
    case PACKED_INT64:
    case PACKED_UINT64:
        return validate_size(value, end, PACKED_NUMBER_SIZE);
    case PACKED_STRING:
    case PACKED_CONVERSION_ERROR:
        return validate_size(value, end, PACKED_HEADER_SIZE)
                   ? validate_size(value, end, packed_size(value))
                   : nullptr;
    case PACKED_NUMBER_LIST:
    case PACKED_LIST:
    case PACKED_MAP:
    case PACKED_ROW:
        return validate_table(value, end, depth + 1);
    default:
        return nullptr;
    }
}

size_t packed_validate(const char *data, size_t available) {
    if (available == 0)
        return 0;
    const char *end = validate_value(data, data + MIN_OF(available, (size_t)PACKED_MAX_SIZE), 0);
    return end ? (size_t)(end - data) : 0;
}

static char *extend_buffer(byte_buffer *out, size_t size) {
    char *start = byte_buffer_reserve(out, size);
    out->size += size;
    return start;
}

void packed_append_tag(byte_buffer *out, packed_tag tag) {
    *extend_buffer(out, 1) = (char)tag;
}

void packed_append_header(byte_buffer *out, packed_tag tag, uint32_t count) {
    packed_write_header(extend_buffer(out, PACKED_HEADER_SIZE), tag, count);
}

void packed_append_number(byte_buffer *out, double number) {
    packed_write_number(extend_buffer(out, PACKED_NUMBER_SIZE), number);
}

void packed_append_integer(byte_buffer *out, packed_tag tag, uint64_t bits) {
    packed_write_integer(extend_buffer(out, PACKED_NUMBER_SIZE), tag, bits);
}

void packed_append_string(byte_buffer *out, const char *data, uint32_t size) {
    packed_append_header(out, PACKED_STRING, size);
    byte_buffer_append(out, data, size);
}

size_t packed_compact_list(char *list, size_t size) {
    size_t count = packed_get_count(list);
    char *items = list + PACKED_HEADER_SIZE;
    for (size_t i = 0; i < count; i++)
        if (packed_get_tag(items + i * PACKED_NUMBER_SIZE) != PACKED_NUMBER)
            return size;
    for (size_t i = 0; i < count; i++)
        memmove(items + i * sizeof(double), items + i * PACKED_NUMBER_SIZE + PACKED_TAG_SIZE,
                sizeof(double));
    list[0] = count ? PACKED_NUMBER_LIST : PACKED_LIST;
    return PACKED_HEADER_SIZE + count * sizeof(double);
}
