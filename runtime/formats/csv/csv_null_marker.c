#include "formats/csv/csv_null_marker.h"

#include <string.h>
#include <strings.h>

constexpr int MAX_DEFAULT_MARKER_SIZE = 6;

bool csv_is_default_null_marker(slice text) {
    static const char markers[][MAX_DEFAULT_MARKER_SIZE + 1] = {
        "NA",   "N/A", "#N/A", "<NA>", "N.A.", "NULL",   "(NULL)",
        "None", "\\N", "-",    "--",   "---",  "\u2013", "\u2014",
    };
    static const bool is_first_byte[UINT8_MAX + 1] = {
        ['N'] = true, ['n'] = true,  ['#'] = true, ['<'] = true,
        ['('] = true, ['\\'] = true, ['-'] = true, [0xE2] = true,
    };
    text = trim_spaces(text);
    if (text.size == 0 || text.size > MAX_DEFAULT_MARKER_SIZE ||
        !is_first_byte[(uint8_t)text.data[0]])
        return false;
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (markers[i][text.size] == '\0' && markers[i][text.size - 1] != '\0' &&
            strncasecmp(text.data, markers[i], text.size) == 0)
            return true;
    return false;
}

bool csv_is_declared_null_marker(const csv_dialect *dialect, slice text) {
    slice rest = dialect->null_markers;
    while (rest.size > 0) {
        uint32_t size = (uint32_t)((const char *)memchr(rest.data, '\n', rest.size) - rest.data);
        if (size == text.size && memcmp(rest.data, text.data, size) == 0)
            return true;
        rest = (slice){rest.data + size + 1, rest.size - size - 1};
    }
    return false;
}

bool csv_is_missing_number(const csv_dialect *dialect, csv_cell cell) {
    slice text = trim_spaces(cell.text);
    if (text.size == 0)
        return true;
    if (dialect->null_markers.data)
        return csv_is_declared_null_marker(dialect, cell.text) ||
               csv_is_declared_null_marker(dialect, text);
    return !(cell.quoted && dialect->quotes_imply_text) && csv_is_default_null_marker(text);
}
