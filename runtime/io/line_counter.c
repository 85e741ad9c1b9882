#include "io/line_counter.h"

constexpr int CHUNK_SIZE = 64 << 10;

static void count_chunk(line_counter *counter, const char *chunk, size_t size) {
    uint32_t line_end_count = is_line_boundary(counter->last_byte, chunk[0]);
    for (size_t i = 1; i < size; i++)
        line_end_count += (chunk[i - 1] == '\n') | ((chunk[i - 1] == '\r') & (chunk[i] != '\n'));
    if (line_end_count > 0) {
        size_t start = size - 1;
        while (start > 0 && !is_line_boundary(chunk[start - 1], chunk[start]))
            start--;
        counter->line_start = counter->byte_count + start;
    }
    counter->line += line_end_count;
    counter->byte_count += size;
    counter->last_byte = chunk[size - 1];
}

bool line_counter_advance_to(line_counter *counter, const file_info *file, const char *encoding,
                             uint64_t offset) {
    if (!counter->input || counter->byte_count > offset + 1) {
        line_counter_reset(counter);
        counter->input = input_stream_open(file, 0, offset + 1, encoding);
        counter->line = 1;
    }
    char chunk[CHUNK_SIZE];
    size_t size = CHUNK_SIZE;
    while (counter->input && counter->byte_count <= offset && size == CHUNK_SIZE) {
        size_t requested_size = MIN_OF(offset + 1 - counter->byte_count, CHUNK_SIZE);
        if (!input_stream_read(counter->input, chunk, requested_size, &size))
            line_counter_reset(counter);
        else if (size > 0)
            count_chunk(counter, chunk, size);
    }
    return counter->input != nullptr;
}

void line_counter_reset(line_counter *counter) {
    input_stream_close(counter->input);
    *counter = (line_counter){};
}
