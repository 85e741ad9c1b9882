#include "formats/csv/csv_encoder.h"

#include "formats/csv/csv_number.h"
#include "formats/csv/csv_scanner.h"
#include "formats/fields.h"
#include "formats/json/json_encoder.h"
#include "text/trim.h"
#include "variant/packed_access.h"

static bool is_ascii(slice text) {
    uint8_t all_bits = 0;
    for (uint32_t i = 0; i < text.size; i++)
        all_bits |= (uint8_t)text.data[i];
    return all_bits < 0x80;
}

static bool is_spreadsheet_formula(slice text) {
    text = trim_spaces(text);
    return text.size > 0 && text.data[0] != '\0' && strchr("=+-@\t\r\n", text.data[0]);
}

bool csv_append_string(byte_buffer *text, const csv_writer_options *options, slice string) {
    if (!is_ascii(string) && !field_check_utf8(string))
        return false;
    bool escapes_formula = options->spreadsheet && is_spreadsheet_formula(string);
    if (!escapes_formula && !csv_needs_quotes(string, options->separator)) {
        byte_buffer_append(text, string.data, string.size);
        return true;
    }
    char *out = byte_buffer_reserve(text, 2 * (size_t)string.size + strlen("\"'\""));
    *out++ = '"';
    if (escapes_formula)
        *out++ = '\'';
    for (uint32_t i = 0; i < string.size; i++) {
        char byte = string.data[i];
        *out++ = byte;
        if (byte == '"')
            *out++ = '"';
    }
    *out++ = '"';
    text->size = (size_t)(out - text->data);
    return true;
}

void csv_append_number(byte_buffer *text, const csv_writer_options *options, double number) {
    size_t start = text->size;
    csv_number_append(text, number);
    slice written = {text->data + start, (uint32_t)(text->size - start)};
    if (options->separator == ';' && csv_number_is_ambiguous(written))
        byte_buffer_append(text, "0", 1);
}

bool csv_append_packed(byte_buffer *text, const csv_writer_options *options, const char *value) {
    switch (packed_get_tag(value)) {
    case PACKED_NIL:
    case PACKED_NULL:
        return true;
    case PACKED_NUMBER:
        csv_append_number(text, options, packed_get_number(value));
        return true;
    case PACKED_STRING:
        return csv_append_string(text, options, packed_get_string(value));
    case PACKED_FALSE:
    case PACKED_TRUE:
    case PACKED_INT64:
    case PACKED_UINT64:
    case PACKED_CONVERSION_ERROR:
        return json_append_packed(text, value, JSON_EXACT);
    default:
        return field_report_value_error("a CSV cell cannot hold the table", value,
                                        "make its items columns with map, or use saveAsJsonFile");
    }
}
