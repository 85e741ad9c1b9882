#include "formats/json/json_encoder.h"

#include "formats/fields.h"
#include "text/number.h"
#include "text/utf8.h"
#include "text/value_printer.h"
#include "variant/packed_access.h"

#include <math.h>

static void append_literal(byte_buffer *text, const char *literal) {
    byte_buffer_append(text, literal, strlen(literal));
}

static void append_byte(byte_buffer *text, char byte) {
    *byte_buffer_reserve(text, 1) = byte;
    text->size++;
}

void json_append_number(byte_buffer *text, double number) {
    if (!isfinite(number)) {
        append_literal(text, isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
        return;
    }
    number_append(text, number);
    /* Without ".0", these numbers would read back as 64-bit integers, and -0 as 0. */
    if ((fabs(number) > 0x1p53 && fabs(number) < 1e19) || (number == 0 && signbit(number)))
        append_literal(text, ".0");
}

static void append_escape(byte_buffer *text, char byte) {
    static const char BYTES[] = "\"\\\n\r\t", LETTERS[] = "\"\\nrt";
    const char *match = byte ? strchr(BYTES, byte) : nullptr;
    if (match)
        byte_buffer_append(text, (char[]){'\\', LETTERS[match - BYTES]}, 2);
    else
        byte_buffer_format(text, "\\u%04x", byte);
}

bool json_append_string(byte_buffer *text, slice string, json_fidelity fidelity) {
    uint32_t copied = 0;
    uint8_t all_bits = 0;
    append_byte(text, '"');
    for (uint32_t i = 0; i < string.size; i++) {
        uint8_t byte = (uint8_t)string.data[i];
        all_bits |= byte;
        if (byte < ' ' || byte == '"' || byte == '\\') {
            byte_buffer_append(text, string.data + copied, i - copied);
            append_escape(text, (char)byte);
            copied = i + 1;
        }
    }
    byte_buffer_append(text, string.data + copied, string.size - copied);
    append_byte(text, '"');
    return all_bits < 0x80 || fidelity == JSON_LOSSY || field_check_utf8(string);
}

static bool append_key(byte_buffer *text, const char *key, json_fidelity fidelity) {
    if (packed_get_tag(key) == PACKED_STRING)
        return json_append_string(text, packed_get_string(key), fidelity);
    if (fidelity == JSON_EXACT)
        return field_report_value_error("JSON's keys are strings, but a table has the key", key,
                                        "convert it with tostring, or use saveAsObjectFile");
    byte_buffer name = {};
    bool succeeded = true;
    if (packed_get_tag(key) >= PACKED_NUMBER_LIST)
        packed_describe(&name, key);
    else
        succeeded = json_append_packed(&name, key, fidelity);
    succeeded =
        succeeded && json_append_string(text, (slice){name.data, (uint32_t)name.size}, fidelity);
    byte_buffer_free(&name);
    return succeeded;
}

/* append_value, append_object and append_array return the end of the packed value, or nullptr on
 * failure. */
static const char *append_value(byte_buffer *text, const char *value, json_fidelity fidelity);

static const char *append_object(byte_buffer *text, const char *map, json_fidelity fidelity) {
    const char *key = map + PACKED_MAP_HEADER_SIZE, *value = packed_get_map_values(map);
    bool first = true;
    append_byte(text, '{');
    for (uint32_t i = 0; value && i < packed_get_count(map); i++, key += packed_size(key)) {
        if (packed_get_tag(value) == PACKED_NIL && packed_get_tag(map) == PACKED_ROW) {
            value++;
            continue;
        }
        if (!first)
            append_byte(text, ',');
        first = false;
        if (!append_key(text, key, fidelity))
            return nullptr;
        append_byte(text, ':');
        value = append_value(text, value, fidelity);
    }
    append_byte(text, '}');
    return value;
}

static const char *append_array(byte_buffer *text, const char *list, json_fidelity fidelity) {
    const char *item = list + PACKED_HEADER_SIZE;
    append_byte(text, '[');
    for (uint32_t i = 0; item && i < packed_get_count(list); i++) {
        if (i > 0)
            append_byte(text, ',');
        if (packed_get_tag(list) == PACKED_LIST) {
            item = append_value(text, item, fidelity);
        } else {
            json_append_number(text, packed_load_double(item));
            item += sizeof(double);
        }
    }
    append_byte(text, ']');
    return item;
}

/* A table with few items and a large index is more likely a map of ids than a list. */
static bool is_array_with_gaps(const char *map) {
    constexpr uint32_t MAX_SHORT_LENGTH = 10;
    uint32_t length = field_get_sparse_list_length(map);
    if (length == 0)
        return false;
    bool has_first_item = packed_get_number(map + PACKED_MAP_HEADER_SIZE) == 1;
    return length <= 2 * packed_get_count(map) || (has_first_item && length <= MAX_SHORT_LENGTH);
}

static const char *append_array_with_gaps(byte_buffer *text, const char *map) {
    const char *key = map + PACKED_MAP_HEADER_SIZE, *value = packed_get_map_values(map);
    uint32_t length = field_get_sparse_list_length(map);
    for (uint32_t index = 1; value && index <= length; index++) {
        append_byte(text, index == 1 ? '[' : ',');
        if (packed_get_number(key) == index) {
            value = append_value(text, value, JSON_EXACT);
            key += PACKED_NUMBER_SIZE;
        } else {
            append_literal(text, "null");
        }
    }
    append_byte(text, ']');
    return value;
}

static const char *append_value(byte_buffer *text, const char *value, json_fidelity fidelity) {
    switch (packed_get_tag(value)) {
    case PACKED_FALSE:
    case PACKED_TRUE:
        append_literal(text, packed_get_tag(value) == PACKED_TRUE ? "true" : "false");
        return value + 1;
    case PACKED_NUMBER:
        json_append_number(text, packed_get_number(value));
        return value + PACKED_NUMBER_SIZE;
    case PACKED_INT64:
        number_append_int64(text, (int64_t)packed_load_u64(value + 1));
        return value + PACKED_NUMBER_SIZE;
    case PACKED_UINT64:
        number_append_uint64(text, packed_load_u64(value + 1));
        return value + PACKED_NUMBER_SIZE;
    case PACKED_STRING:
        return json_append_string(text, packed_get_string(value), fidelity)
                   ? value + PACKED_HEADER_SIZE + packed_get_count(value)
                   : nullptr;
    case PACKED_NUMBER_LIST:
    case PACKED_LIST:
        return append_array(text, value, fidelity);
    case PACKED_MAP:
        if (fidelity == JSON_EXACT && is_array_with_gaps(value))
            return append_array_with_gaps(text, value);
        [[fallthrough]];
    case PACKED_ROW:
        return append_object(text, value, fidelity);
    case PACKED_CONVERSION_ERROR:
        field_report_conversion_error(value);
        return nullptr;
    default:
        append_literal(text, "null");
        return value + 1;
    }
}

bool json_append_packed(byte_buffer *text, const char *packed, json_fidelity fidelity) {
    return append_value(text, packed, fidelity) != nullptr;
}
