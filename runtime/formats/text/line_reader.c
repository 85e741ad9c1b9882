/* The kernel that reads lines, as slices of the split_reader's buffer. It scans 64 bytes at a time,
 * with one bit mask for line feeds and one for carriage returns. */
#include "base/cpu.h"
#include "base/memory.h"
#include "formats/text/text_reader.h"

#include <stdlib.h>

#if CPU_X86
#include <immintrin.h>
#endif

constexpr int BLOCK_SIZE = 64;

typedef struct line_reader {
    kernel base;
    split_reader *input;
    bool in_split;
    size_t consumed_size; /* buffered bytes whose lines have been emitted */
    batch records;
    slice lines[BATCH_ROWS];
} line_reader;

typedef uint64_t byte_matcher(const char *block, char byte);

static inline uint64_t match_byte_scalar(const char *block, char byte) {
    uint64_t mask = 0;
    for (int i = 0; i < BLOCK_SIZE; i++)
        mask |= (uint64_t)(block[i] == byte) << i;
    return mask;
}

/* Fills `lines` with the lines that end before `end`, advances `*cursor` past them, and returns
 * their count. */
static inline __attribute__((always_inline)) uint32_t scan_blocks(byte_matcher *match_byte,
                                                                  const char **cursor,
                                                                  const char *end, slice *lines) {
    const char *start = *cursor;
    slice *line = lines;
    const slice *last_safe_line = lines + BATCH_ROWS - BLOCK_SIZE;
    for (const char *block = start; block < end && line <= last_safe_line; block += BLOCK_SIZE) {
        uint64_t valid = end - block < BLOCK_SIZE ? (1ULL << (end - block)) - 1 : UINT64_MAX;
        uint64_t line_feeds = match_byte(block, '\n') & valid;
        uint64_t carriage_returns = match_byte(block, '\r') & valid;
        /* The LF of a CRLF is not a line end. `start > block` means that the previous block ended
         * in the CR of a CRLF. */
        uint64_t ends =
            carriage_returns | (line_feeds & ~(carriage_returns << 1 | (start > block)));
        for (; ends; ends &= ends - 1) {
            const char *stop = block + __builtin_ctzll(ends);
            *line++ = (slice){start, (uint32_t)(stop - start)};
            start = stop + 1;
            if (carriage_returns)
                start += stop[0] == '\r' && start < end && stop[1] == '\n';
        }
    }
    *cursor = start;
    return (uint32_t)(line - lines);
}

#if CPU_X86
CPU_AVX2 static inline uint64_t match_byte_avx2(const char *block, char byte) {
    __m256i pattern = _mm256_set1_epi8(byte);
    __m256i low = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)block), pattern);
    __m256i high = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)block + 1), pattern);
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

CPU_AVX2 static uint32_t scan_blocks_avx2(const char **cursor, const char *end, slice *lines) {
    return scan_blocks(match_byte_avx2, cursor, end, lines);
}
#endif

static uint32_t scan_lines(const char **cursor, const char *end, slice *lines) {
#if CPU_X86
    if (cpu_has_avx2())
        return scan_blocks_avx2(cursor, end, lines);
#endif
    return scan_blocks(match_byte_scalar, cursor, end, lines);
}

static uint64_t get_offset(const split_reader *input, const char *byte) {
    return input->offset + (uint64_t)(byte - input->data);
}

/* Fills `lines` from the buffered data, and returns the line count, which may be 0. */
static uint32_t read_lines(line_reader *reader) {
    const split_reader *input = reader->input;
    const char *cursor = input->data + reader->consumed_size;
    const char *end = input->data + input->size;
    if (!input->at_end && cursor < end && end[-1] == '\r')
        end--; /* a line feed may follow */
    uint32_t count = scan_lines(&cursor, end, reader->lines);
    if (count == 0 && input->at_end && cursor < end) {
        reader->lines[count++] = (slice){cursor, (uint32_t)(end - cursor)};
        cursor = end;
    }
    reader->consumed_size = (size_t)(cursor - input->data);
    reader->in_split =
        get_offset(input, cursor) < input->limit && !(input->at_end && cursor == end);
    while (count > 0 && get_offset(input, reader->lines[count - 1].data) >= input->limit)
        count--;
    return count;
}

static bool next_lines(kernel *self, const batch **records) {
    line_reader *reader = (line_reader *)self;
    split_reader *input = reader->input;
    for (;;) {
        if (!reader->in_split) {
            bool found = false;
            if (!split_reader_open_next(input, &found))
                return false;
            if (!found)
                return true;
            if (!split_reader_skip_partial_line(input))
                return false;
            reader->consumed_size = 0;
        }
        reader->records.count = read_lines(reader);
        if (reader->records.count > 0) {
            *records = &reader->records;
            return true;
        }
        if (reader->in_split && !split_reader_refill(input, reader->consumed_size))
            return false;
        reader->consumed_size = 0;
    }
}

static void locate_line(kernel *self, uint32_t row, byte_buffer *location) {
    line_reader *reader = (line_reader *)self;
    if (row < reader->records.count)
        split_reader_format_location(reader->input,
                                     get_offset(reader->input, reader->lines[row].data), location);
}

static void destroy(kernel *self) {
    split_reader_destroy(((line_reader *)self)->input);
    free(self);
}

kernel *line_reader_create(split_reader *input) {
    static const kernel_methods methods = {
        .next = next_lines,
        .locate = locate_line,
        .destroy = destroy,
    };
    line_reader *reader = NEW(line_reader);
    reader->base.methods = &methods;
    reader->input = input;
    reader->records.width = 1;
    reader->records.columns[0] = (column){.type = COLUMN_STRINGS, .slices = reader->lines};
    return &reader->base;
}
