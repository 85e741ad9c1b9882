/* Maps byte offsets to line numbers by rereading a file. It resumes from the previous offset when
 * possible, so ascending offsets cost one pass. */
#pragma once

#include "io/input_stream.h"

/* Zero-initialise before use. */
typedef struct line_counter {
    input_stream *input;
    uint64_t byte_count;
    uint64_t line;       /* 1-based line number of the last byte counted */
    uint64_t line_start; /* that line's offset */
    char last_byte;
} line_counter;

/* Counts up to and including the byte at `offset`, or to the end of the file. */
NODISCARD bool line_counter_advance_to(line_counter *counter, const file_info *file,
                                       const char *encoding, uint64_t offset);

/* Closes the file. The counter can then be reused. */
void line_counter_reset(line_counter *counter);

/* Returns true if `byte` ends a line when followed by `next`. */
static inline bool is_line_boundary(char byte, char next) {
    return byte == '\n' || (byte == '\r' && next != '\n');
}
