/* Parses and formats CSV numbers. The parsers ignore spaces around a cell. If the decimal mark is a
 * comma, a number may group thousands with periods or spaces. If it is a point,
 * commas may group thousands. */
#pragma once

#include "base/bytes.h"

/* Accepts `text` only if conversion is lossless: not 007, +4412345, nan, or an integer that a
 * double would round. Accepts all output of csv_number_append. */
NODISCARD bool csv_parse_number(slice text, char decimal, double *value);

/* Like csv_parse_number, but also accepts lossy conversions, nan and inf. */
NODISCARD bool csv_parse_any_number(slice text, char decimal, double *value);

/* Returns true if `text` is an integer that `value`, the result of parsing it, has rounded. */
bool csv_number_is_rounded_integer(slice text, char decimal, double value);

/* Returns true for a number that may also be a code, such as +44 or 912 345 678. */
bool csv_number_may_be_code(slice text, char decimal);

/* Returns true if the mark in `text` could also be a thousands separator, as in 1.234. */
bool csv_number_is_ambiguous(slice text);

/* Writes NaN as -nan and infinity as 1e999, which both Sinter and DuckDB parse as numbers. */
void csv_number_append(byte_buffer *text, double value);
