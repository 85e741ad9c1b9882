#include "fuzz_harness.h"

#include "../c/table_file_reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr int MAX_SPLITS = 6;
constexpr int LARGE_READ_SIZE = 4096;

const char *fuzz_write_file(const void *bytes, size_t size) {
    static char path[32];
    static int file = -1;
    if (file < 0) {
        file = memfd_create("fuzz_input", 0);
        (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    if (ftruncate(file, (off_t)size) != 0 || pwrite(file, bytes, size, 0) != (ssize_t)size)
        abort();
    return path;
}

bool fuzz_compare_reads(const uint8_t *input, size_t size, fuzz_reader *read,
                        byte_buffer *records) {
    if (size < FUZZ_SETTINGS_SIZE)
        return false;
    const char *path = fuzz_write_file(input + FUZZ_SETTINGS_SIZE, size - FUZZ_SETTINGS_SIZE);
    split_reader_set_read_size(LARGE_READ_SIZE);
    bool succeeded = read(path, input[0], UINT64_MAX, records);

    byte_buffer reread_records = {};
    split_reader_set_read_size(input[1] + 1);
    if (read(path, input[0], input[2] + 1 + size / MAX_SPLITS, &reread_records) != succeeded ||
        (succeeded && !table_file_records_equal(records, &reread_records)))
        abort();
    byte_buffer_free(&reread_records);
    return succeeded;
}
