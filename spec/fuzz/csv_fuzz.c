#include "../c/table_file_reader.h"
#include "fuzz_harness.h"

static bool read_csv(const char *path, uint8_t option_bits, uint64_t split_size,
                     byte_buffer *records) {
    csv_options options = {
        .separator = "\0,; "[option_bits & 3],
        .decimal = option_bits & 4 ? ',' : '\0',
        .no_quotes = (option_bits & 24) == 24,
        .escape = (option_bits & 24) == 8 ? '\\' : '\0',
        .comment = (option_bits & 24) == 16 ? '#' : '\0',
        .no_header = option_bits & 32,
        .exact_skip = option_bits & 64,
        .skip = (option_bits & 72) == 72,
        .multiline_limit = option_bits & 128 ? 24 : 0,
    };
    return table_file_read_csv(path, &options, split_size, records);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    byte_buffer records = {};
    fuzz_compare_reads(input, size, read_csv, &records);
    byte_buffer_free(&records);
    return 0;
}
