/* Reads a CSV or JSON file split by split, for tests and fuzzers. Aborts if a record is malformed,
 * or if a field read on its own differs from that field of the whole record. */
#pragma once

#include "formats/csv/csv.h"
#include "formats/json/json.h"

/* Both readers split the file every `split_size` bytes, and append its packed records to `records`.
 */
bool table_file_read_csv(const char *path, const csv_options *options, uint64_t split_size,
                         byte_buffer *records);
bool table_file_read_json(const char *path, uint64_t split_size, byte_buffer *records);

bool table_file_records_equal(const byte_buffer *a, const byte_buffer *b);
