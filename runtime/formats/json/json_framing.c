/* Detects the framing from a file's first line. A single line with an array may be one record or
 * all records, so the file extension decides that case. */
#include "formats/json/json.h"

#include "formats/json/json_scanner.h"

#include <string.h>

constexpr int MAX_INSPECTED_LINE_SIZE = 4 << 20;

static json_framing detect_from_extension(const split_reader *input) {
    const char *path = input->split->file.path, *slash = strrchr(path, '/');
    const char *name = slash ? slash : path;
    return strcasestr(name, ".jsonl") || strcasestr(name, ".ndjson") ? JSON_LINES : JSON_ARRAY;
}

/* Returns JSON_DETECT if more input is needed. */
static json_framing detect_from_content(const split_reader *input, json_scanner *scanner) {
    const char *first = json_skip_space(input->data, true), *end = input->data + input->size;
    bool can_grow = !input->at_end && input->size < MAX_INSPECTED_LINE_SIZE;
    bool is_array = *first == '[';
    const char *after = json_scan_record(scanner, first);
    if (after && json_skip_space(after, true) < end)
        return JSON_LINES;
    if (!after && (*scanner->error_position == '\n' || *scanner->error_position == '\r'))
        return is_array ? JSON_ARRAY : JSON_VALUES;
    if (can_grow && (after || json_scan_may_be_truncated(scanner, end)))
        return JSON_DETECT;
    if (is_array)
        return detect_from_extension(input);
    /* A file with an error in its first line is not split, so that this error is the one reported.
     */
    return after || json_scan_may_be_truncated(scanner, end) ? JSON_LINES : JSON_VALUES;
}

json_framing json_detect_framing(split_reader *input) {
    json_scanner scanner = {};
    json_framing framing = detect_from_content(input, &scanner);
    while (framing == JSON_DETECT && split_reader_refill(input, 0))
        framing = detect_from_content(input, &scanner);
    json_scanner_free(&scanner);
    return framing;
}
