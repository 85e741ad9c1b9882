/* The harness shared by the fuzz targets. An input is FUZZ_SETTINGS_SIZE bytes of settings, then
 * the contents of a file. */
#pragma once

#include "base/bytes.h"

constexpr int FUZZ_SETTINGS_SIZE = 3;

typedef bool fuzz_reader(const char *path, uint8_t option_bits, uint64_t split_size,
                         byte_buffer *records);

/* Reads the file as one split, then as small splits with a small read size. Aborts unless both
 * reads fail or both return the same records. Appends the records, and returns true on success. */
bool fuzz_compare_reads(const uint8_t *input, size_t size, fuzz_reader *read, byte_buffer *records);

/* Returns the path of an in-memory file that holds `bytes` until the next call. */
const char *fuzz_write_file(const void *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);
