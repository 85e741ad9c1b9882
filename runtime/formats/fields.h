/* Column name matching and error messages, shared by the CSV and JSON formats. */
#pragma once

#include "vector/batch.h"

/* Finds a column by name: an exact match, or else a unique match by column_name_matches. Set
 * `name`, zero the other fields, and call field_search_visit for each column. */
typedef struct field_search {
    slice name;
    uint32_t index;
    uint32_t normalized_match_count;
    bool has_exact_match;
} field_search;

void field_search_visit(field_search *search, slice name, uint32_t index);

/* Returns true if `index` is an exact or unique match. */
bool field_search_succeeded(const field_search *search);

/* Returns the largest key of a packed MAP whose keys are all positive integers, which is how a list
 * with a nil among its items is packed. Returns 0 for any other MAP. */
uint32_t field_get_sparse_list_length(const char *map);

/* Sets the error "`message` `value`; `hint`", where `value` is a packed value, and returns false.
 */
bool field_report_value_error(const char *message, const char *value, const char *hint);

/* Sets the error stored in a packed conversion error, and returns false. */
bool field_report_conversion_error(const char *conversion_error);

/* Fails if `text`, which is about to be written, is not valid UTF-8. */
NODISCARD bool field_check_utf8(slice text);
