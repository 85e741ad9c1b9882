#include "formats/csv/csv_scanner.h"

#include "base/memory.h"
#include "formats/csv/csv_null_marker.h"
#include "formats/csv/csv_number.h"
#include "text/digits.h"

#include <string.h>

static bool is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

/* Sets the top bit of the first byte of `word` that equals `byte`. Later bytes may be false
 * positives. */
static uint64_t find_first_match(uint64_t word, char byte) {
    word ^= EACH_BYTE(byte);
    return (word - EACH_BYTE(1)) & ~word & EACH_BYTE(0x80);
}

static inline const char *find_terminator(const char *cursor, const char *end, char separator) {
    for (uint64_t word; cursor < end; cursor += sizeof word) {
        memcpy(&word, cursor, sizeof word);
        uint64_t found = find_first_match(word, separator) | find_first_match(word, '\n') |
                         find_first_match(word, '\r');
        if (found)
            return MIN_OF(cursor + __builtin_ctzll(found) / 8, end);
    }
    return end;
}

static bool is_over_limit(const csv_dialect *dialect, const char *start, const char *end) {
    size_t size = (size_t)(end - start);
    return size > dialect->multiline_limit &&
           (memchr(start, '\n', size) || memchr(start, '\r', size));
}

static const char *find_closing_quote(const char *cursor, const char *end) {
    const char *quote = memchr(cursor, '"', (size_t)(end - cursor));
    while (quote && quote[1] == '"')
        quote = memchr(quote + 2, '"', (size_t)(end - quote - 2));
    return quote;
}

static bool is_backslash_escape(const char *text) {
    return text[0] == '\\' && (text[1] == '"' || text[1] == '\\');
}

/* Like find_closing_quote, but also skips backslash escapes. */
static const char *find_unescaped_quote(const char *cursor, const char *end) {
    for (; cursor < end; cursor++) {
        if (is_backslash_escape(cursor) || (cursor[0] == '"' && cursor[1] == '"'))
            cursor++;
        else if (*cursor == '"')
            return cursor;
    }
    return nullptr;
}

/* Advances `*cursor` from inside a quoted cell to the cell's terminator, given its closing `quote`
 * or nullptr. */
static csv_scan_status skip_closing_quote(const csv_scanner *scanner, const char **cursor,
                                          const char *quote, const char *end) {
    if (is_over_limit(scanner->dialect, *cursor, quote ? quote : end))
        return CSV_CELL_TOO_LONG;
    if (!quote)
        return scanner->input->at_end ? CSV_UNCLOSED_QUOTE : CSV_NEEDS_MORE;

    char separator = scanner->dialect->separator;
    const char *after = quote + 1;
    while (*after == ' ' && separator != ' ')
        after++;
    *cursor = after;
    return after == end || *after == separator || is_line_end(*after) ? CSV_SCANNED
                                                                      : CSV_TEXT_AFTER_QUOTE;
}

static const char *find_line_end(const char *cursor, const char *end) {
    while (cursor < end && !is_line_end(*cursor))
        cursor++;
    return cursor;
}

/* Advances `*cursor` from inside a quoted cell to the cell's terminator. */
static csv_scan_status skip_quoted_cell(csv_scanner *scanner, const char **cursor, const char *end,
                                        bool is_at_cell_start) {
    const char *start = *cursor;
    if (scanner->dialect->backslash_escapes)
        return skip_closing_quote(scanner, cursor, find_unescaped_quote(start, end), end);
    csv_scan_status status =
        skip_closing_quote(scanner, cursor, find_closing_quote(start, end), end);
    if (status == CSV_SCANNED || status == CSV_NEEDS_MORE || !is_at_cell_start)
        return status;

    const char *line_end = find_line_end(start, end);
    if (line_end == end && !scanner->input->at_end)
        return CSV_NEEDS_MORE;
    const char *quote = find_unescaped_quote(start, line_end);
    *cursor = start;
    if (!quote || skip_closing_quote(scanner, cursor, quote, end) != CSV_SCANNED)
        return status;
    scanner->has_used_backslash_fallback = true;
    return CSV_SCANNED;
}

/* If the cell at `*cursor` is quoted, advances past the opening quote and returns true. */
static bool skip_opening_quote(const csv_dialect *dialect, const char **cursor) {
    const char *first = *cursor;
    while (dialect->padded && *first == ' ')
        first++;
    if (*first != '"' || !dialect->quotes)
        return false;
    *cursor = first + 1;
    return true;
}

csv_scan_status csv_scan_row(csv_scanner *scanner, bool in_quotes) {
    const split_reader *input = scanner->input;
    const char *cursor = input->data + scanner->position, *end = input->data + input->size;
    char comment = scanner->dialect->comment;
    bool is_comment = comment && !in_quotes && *cursor == comment;
    for (uint32_t cell_count = 0; cell_count < CSV_MAX_COLUMNS;
         cell_count++, cursor++, in_quotes = false) {
        if (is_comment) {
            cursor = find_line_end(cursor, end);
        } else if (in_quotes || skip_opening_quote(scanner->dialect, &cursor)) {
            csv_scan_status status = skip_quoted_cell(scanner, &cursor, end, !in_quotes);
            if (status != CSV_SCANNED)
                return status;
        } else {
            cursor = find_terminator(cursor, end, scanner->dialect->separator);
        }
        if (cursor + 1 >= end && !input->at_end && (cursor == end || *cursor == '\r'))
            return CSV_NEEDS_MORE;

        uint32_t position = (uint32_t)(cursor - input->data);
        if (scanner->count == scanner->capacity)
            RESERVE(scanner->ends, scanner->capacity, scanner->count + 1);
        scanner->ends[scanner->count++] = position;
        if (cursor == end || is_line_end(*cursor)) {
            scanner->position = cursor == end ? position : csv_skip_line_end(input->data, position);
            return CSV_SCANNED;
        }
    }
    return CSV_ROW_TOO_WIDE;
}

bool csv_scan_report_error(const csv_scanner *scanner, size_t first, csv_scan_status status) {
    const split_reader *input = scanner->input;
    size_t column_number = scanner->count - first + 1;
    uint64_t offset = input->offset + (column_number > 1 ? scanner->ends[scanner->count - 1] + 1
                                                         : scanner->position);
    switch (status) {
    case CSV_UNCLOSED_QUOTE:
        return split_reader_set_error(
            input, offset,
            "column %zu opens a quote that is never closed; close it, or pass "
            "quote = false if quotes are ordinary text in this file",
            column_number);
    case CSV_TEXT_AFTER_QUOTE:
        return split_reader_set_error(
            input, offset,
            "column %zu opens a quote that is not closed at the end of the cell; "
            "close it and double any quotes within it, or pass quote = false if "
            "quotes are ordinary text in this file",
            column_number);
    case CSV_CELL_TOO_LONG:
        return split_reader_set_error(
            input, offset,
            "column %zu opens a quote that is not closed within %u bytes; close "
            "it, or raise multilineLimit if the cell is really that long",
            column_number, scanner->dialect->multiline_limit);
    default:
        return split_reader_set_error(input, offset, "this row is over the limit of %d columns",
                                      CSV_MAX_COLUMNS);
    }
}

uint32_t csv_get_row_extent(const csv_dialect *dialect, const char *text, uint32_t start,
                            const uint32_t *ends, uint32_t count) {
    while (count > 0 && csv_is_blank(dialect, csv_get_raw_cell(text, start, ends, count - 1)))
        count--;
    return count;
}

static slice resolve_backslash_escapes(slice text, char *copy) {
    uint32_t size = 0;
    for (uint32_t i = 0; i < text.size; i++) {
        i += text.data[i] == '"' || is_backslash_escape(text.data + i);
        copy[size++] = text.data[i];
    }
    return (slice){copy, size};
}

slice csv_unescape(const csv_dialect *dialect, slice text, byte_arena *arena) {
    if (dialect->backslash_escapes)
        return resolve_backslash_escapes(text, arena_allocate(arena, text.size));
    if (!memchr(text.data, '"', text.size))
        return text;
    char *copy = arena_allocate(arena, text.size), *out = copy;
    for (const char *cursor = text.data, *end = cursor + text.size; cursor < end; cursor++) {
        *out++ = *cursor;
        if (*cursor != '"')
            continue;
        cursor++;
        /* A quote that is not doubled shows that the scanner fell back to backslash escapes. */
        if (cursor == end || *cursor != '"')
            return resolve_backslash_escapes(text, copy);
    }
    return (slice){copy, (uint32_t)(out - copy)};
}

bool csv_needs_quotes(slice text, char separator) {
    static const bool special[UINT8_MAX + 1] = {
        [','] = true, [';'] = true,  ['\t'] = true, ['|'] = true,
        ['"'] = true, ['\r'] = true, ['\n'] = true,
    };
    if (text.size == 0 || text.data[0] == ' ' || text.data[0] == '#' || text.data[0] == '\xEF')
        return true;
    bool found = false;
    for (uint32_t i = 0; i < text.size; i++)
        found |= special[(uint8_t)text.data[i]] | (text.data[i] == separator);
    double number;
    return found || csv_is_default_null_marker(text) || csv_parse_any_number(text, '.', &number);
}
