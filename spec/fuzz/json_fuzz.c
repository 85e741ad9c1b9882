#include "../c/table_file_reader.h"
#include "formats/json/json_encoder.h"
#include "fuzz_harness.h"
#include "variant/packed.h"

#include <stdlib.h>

static bool read_json(const char *path, uint8_t option_bits, uint64_t split_size,
                      byte_buffer *records) {
    (void)option_bits;
    return table_file_read_json(path, split_size, records);
}

/* Encodes `records` as a multi-line array, whose framing is detected without a file extension, and
 * checks that they read back equal. */
static void check_round_trip(const byte_buffer *records) {
    byte_buffer text = {}, reread_records = {};
    byte_buffer_format(&text, "[\n");
    for (size_t offset = 0; offset < records->size; offset += packed_size(records->data + offset)) {
        byte_buffer_append(&text, ",", offset > 0);
        if (!json_append_packed(&text, records->data + offset, JSON_EXACT))
            abort();
    }
    byte_buffer_format(&text, "]");
    if (!table_file_read_json(fuzz_write_file(text.data, text.size), UINT64_MAX, &reread_records) ||
        !table_file_records_equal(records, &reread_records))
        abort();
    byte_buffer_free(&text);
    byte_buffer_free(&reread_records);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    byte_buffer records = {};
    if (fuzz_compare_reads(input, size, read_json, &records))
        check_round_trip(&records);
    byte_buffer_free(&records);
    return 0;
}
