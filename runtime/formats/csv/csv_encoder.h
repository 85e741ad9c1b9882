/* Encodes values as CSV cells that read back with the same type. */
#pragma once

#include "formats/csv/csv_writer.h"

/* Fails if `string` is not valid UTF-8. */
NODISCARD bool csv_append_string(byte_buffer *text, const csv_writer_options *options,
                                 slice string);

void csv_append_number(byte_buffer *text, const csv_writer_options *options, double number);

/* Appends nothing for nil or null. Fails on a table or a conversion error. */
NODISCARD bool csv_append_packed(byte_buffer *text, const csv_writer_options *options,
                                 const char *value);
