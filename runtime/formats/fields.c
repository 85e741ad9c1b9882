#include "formats/fields.h"

#include "base/error.h"
#include "formats/column_name.h"
#include "text/utf8.h"
#include "text/value_printer.h"
#include "variant/packed_access.h"

void field_search_visit(field_search *search, slice name, uint32_t index) {
    if (search->has_exact_match || !column_name_matches(name, search->name))
        return;
    search->index = index;
    search->normalized_match_count++;
    search->has_exact_match = packed_compare_bytes(name, search->name) == 0;
}

bool field_search_succeeded(const field_search *search) {
    return search->has_exact_match || search->normalized_match_count == 1;
}

uint32_t field_get_sparse_list_length(const char *map) {
    const char *key = map + PACKED_MAP_HEADER_SIZE;
    uint32_t length = 0;
    for (uint32_t i = 0; i < packed_get_count(map); i++, key += PACKED_NUMBER_SIZE) {
        double index = packed_get_tag(key) == PACKED_NUMBER ? packed_get_number(key) : 0;
        if (!(index > length && index <= INT32_MAX) || index != (uint32_t)index)
            return 0;
        length = (uint32_t)index;
    }
    return length;
}

static bool report_described_value(const char *message, byte_buffer *description,
                                   const char *hint) {
    error_set(ERROR_INPUT, "%s %.*s; %s", message, (int)description->size, description->data, hint);
    byte_buffer_free(description);
    return false;
}

bool field_report_value_error(const char *message, const char *value, const char *hint) {
    byte_buffer description = {};
    packed_describe(&description, value);
    return report_described_value(message, &description, hint);
}

bool field_report_conversion_error(const char *conversion_error) {
    slice message = packed_get_string(conversion_error);
    return error_set(ERROR_INPUT, "%.*s", (int)message.size, message.data);
}

bool field_check_utf8(slice text) {
    if (utf8_is_valid(text))
        return true;
    byte_buffer description = {};
    packed_describe_string(&description, text);
    return report_described_value("this format holds only UTF-8, unlike the string", &description,
                                  "read its file with the right encoding, as in encoding = "
                                  "\"windows-1252\", or use saveAsObjectFile");
}
