/* Indexes cells 64 bytes at a time, with one bit mask per special byte. A carry-less multiplication
 * turns the quote mask into a mask of quoted bytes, and a lookup table turns the unquoted
 * separators and line ends into positions. */
#include "formats/csv/csv_index.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "base/switches.h"
#include "formats/csv/csv_row_filter.h"

#if CPU_X86
#include <immintrin.h>
#include <pthread.h>
#include <string.h>

constexpr int BLOCK_SIZE = 64;

/* The positions of the bits that are set in each byte. */
static uint8_t bit_positions[UINT8_MAX + 1][8];

static void fill_bit_positions() {
    for (int byte = 0; byte <= UINT8_MAX; byte++)
        for (int bit = 0, count = 0; bit < 8; bit++)
            if (byte >> bit & 1)
                bit_positions[byte][count++] = (uint8_t)bit;
}

/* State carried from one block to the next, and flags accumulated over all blocks. */
typedef struct block_state {
    uint64_t in_quotes;       /* all ones, or zero */
    uint64_t after_delimiter; /* after_*: 1 if the previous block ended in such a byte, else 0 */
    uint64_t after_closing;
    uint64_t after_return;
    uint64_t quotes; /* this and the next two: nonzero once one has been seen */
    uint64_t doubled;
    uint64_t misplaced;
} block_state;

CPU_AVX2 static inline uint64_t match_byte(const char *block, char byte) {
    __m256i pattern = _mm256_set1_epi8(byte);
    __m256i low = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)block), pattern);
    __m256i high = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)block + 1), pattern);
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

/* Updates `state`, and returns the mask of the bytes from each opening quote up to its closing
 * quote. */
CPU_AVX2 static inline uint64_t compute_quoted_mask(block_state *state, uint64_t quotes,
                                                    uint64_t delimiters, uint64_t valid) {
    __m128i parity = _mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)quotes), _mm_set1_epi8(-1), 0);
    uint64_t quoted = (uint64_t)_mm_cvtsi128_si64(parity) ^ state->in_quotes;
    uint64_t closing = quotes & ~quoted;
    uint64_t after_closing = closing << 1 | state->after_closing;
    uint64_t after_delimiter = delimiters << 1 | state->after_delimiter;
    state->misplaced |= quotes & quoted & ~(after_delimiter | after_closing);
    state->misplaced |= after_closing & ~(delimiters | quotes) & valid;
    state->doubled |= after_closing & quotes;
    state->quotes |= quotes;
    state->after_closing = closing >> 63;
    state->in_quotes = (uint64_t)((int64_t)quoted >> 63);
    return quoted;
}

/* Writes `base` plus the index of each set bit in `mask`. May write 8 entries past the result. */
CPU_AVX2 static inline uint32_t *write_positions(uint32_t *out, uint64_t mask, uint32_t base) {
    __m256i bases = _mm256_set1_epi32((int)base);
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++, mask >>= 8) {
        __m128i bits = _mm_loadl_epi64((const __m128i *)bit_positions[mask & UINT8_MAX]);
        _mm256_storeu_si256((__m256i *)out, _mm256_add_epi32(_mm256_cvtepu8_epi32(bits), bases));
        out += _mm_popcnt_u64(mask & UINT8_MAX);
        bases = _mm256_add_epi32(bases, _mm256_set1_epi32(8));
    }
    return out;
}

/* Records the ends of about `requested_count` cells, and counts the line ends. Returns false if a
 * quote is misplaced. Scans at most `multiline_limit` bytes, so that limit needs no other check. */
CPU_AVX2 static bool find_cell_ends(csv_index *index, size_t requested_count, size_t *line_ends) {
    csv_scanner *scanner = &index->scanner;
    const csv_dialect dialect = *scanner->dialect;
    const char *text = scanner->input->data;
    size_t end = MIN_OF(scanner->input->size, (size_t)scanner->position + dialect.multiline_limit);
    end -= end > 0 && text[end - 1] == '\r' && !scanner->input->at_end; /* LF may follow */
    RESERVE(scanner->ends, scanner->capacity, requested_count + BLOCK_SIZE + 8);
    uint32_t *out = scanner->ends, *out_limit = out + requested_count;
    block_state state = {.after_delimiter = 1};
    size_t line_count = 0;
    __m256i all_bits = _mm256_setzero_si256();
    for (size_t position = scanner->position; position < end && out < out_limit;
         position += BLOCK_SIZE) {
        uint64_t valid = _bzhi_u64(UINT64_MAX, (unsigned)MIN_OF(end - position, BLOCK_SIZE));
        uint64_t separators = match_byte(text + position, dialect.separator);
        uint64_t line_feeds = match_byte(text + position, '\n'),
                 carriage_returns = match_byte(text + position, '\r');
        uint64_t quotes = dialect.quotes ? match_byte(text + position, '"') & valid : 0;
        uint64_t delimiters = separators | line_feeds | carriage_returns;
        const __m256i *halves = (const __m256i *)(text + position);
        all_bits |= _mm256_loadu_si256(halves) | _mm256_loadu_si256(halves + 1);
        if (quotes | state.in_quotes | state.after_closing)
            valid &= ~compute_quoted_mask(&state, quotes, delimiters, valid);
        uint64_t row_ends =
            (carriage_returns | (line_feeds & ~(carriage_returns << 1 | state.after_return))) &
            valid;
        state.after_delimiter = delimiters >> 63;
        state.after_return = carriage_returns >> 63;
        line_count += (size_t)_mm_popcnt_u64(row_ends);
        out = write_positions(out, row_ends | (separators & valid), (uint32_t)position);
    }
    scanner->count = (size_t)(out - scanner->ends);
    *line_ends = line_count;
    index->is_plain = !state.quotes && !dialect.padded;
    index->has_no_escapes = !state.doubled;
    index->is_ascii = _mm256_movemask_epi8(all_bits) == 0;
    return !state.misplaced;
}

/* Returns true if `row` is a non-blank data row with only blank cells past the layout's `width`. */
static bool fits_layout(const csv_index *index, uint32_t row) {
    const csv_layout *layout = index->layout;
    const uint32_t *ends = index->scanner.ends + (size_t)row * layout->stride;
    uint32_t extent = csv_get_row_extent(&layout->dialect, index->scanner.input->data,
                                         index->starts[row], ends, layout->stride);
    return extent > 0 && extent <= layout->width &&
           csv_classify_row(layout, index->scanner.input->data, index->starts[row], ends,
                            layout->stride) == CSV_DATA_ROW;
}

/* Returns the first 8 bytes of `text`, with zeros past its end. */
static uint64_t load_prefix(slice text) {
    uint64_t prefix = 0;
    if (text.size > 0)
        memcpy(&prefix, text.data, MIN_OF(text.size, sizeof prefix));
    return prefix;
}

/* Fills `starts`. All rows have `stride` cells if exactly every `stride`th cell ends a line. */
static bool find_row_starts(csv_index *index, uint32_t max_rows, uint32_t stop, size_t line_ends) {
    csv_scanner *scanner = &index->scanner;
    const char *text = scanner->input->data;
    const char separator = scanner->dialect->separator;
    const uint32_t stride = index->layout->stride;
    const bool checks_every_row = stride > index->layout->width || scanner->dialect->comment > '#';
    const uint8_t max_suspect_byte = checks_every_row ? UINT8_MAX : '#';
    constexpr uint8_t BYTE_ORDER_MARK_START = 0xEF;
    const slice header = index->layout->header_line;
    const uint64_t header_prefix = header.size ? load_prefix(header) : 1;
    const uint64_t header_mask =
        load_prefix((slice){"\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF", header.size});
    const uint32_t *last_end = scanner->ends + stride - 1;
    uint32_t row_count = 0, start = scanner->position;
    max_rows = (uint32_t)MIN_OF(max_rows, scanner->count / stride);
    for (; row_count < max_rows && start < stop; row_count++, last_end += stride) {
        index->starts[row_count] = start;
        uint64_t prefix;
        memcpy(&prefix, text + start, sizeof prefix);
        if (text[*last_end] == separator)
            return false;
        uint8_t first = (uint8_t)prefix;
        if (first <= max_suspect_byte || first == (uint8_t)separator ||
            first == BYTE_ORDER_MARK_START || (prefix & header_mask) == header_prefix) {
            bool is_quoted_text = first == '"' && (uint8_t)(prefix >> 8) > '"' &&
                                  !checks_every_row && (prefix & header_mask) != header_prefix;
            if (!is_quoted_text && !fits_layout(index, row_count))
                return false;
        }
        start = csv_skip_line_end(text, *last_end);
    }
    for (size_t i = (size_t)row_count * stride; i < scanner->count; i++)
        line_ends -= text[scanner->ends[i]] != separator;
    if (row_count == 0 || line_ends != row_count)
        return false;
    index->row_count = row_count;
    scanner->position = start;
    return true;
}

bool csv_index_regular_rows(csv_index *index, uint32_t max_rows, uint32_t stop) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!cpu_has_avx2() || index->layout->dialect.backslash_escapes)
        return false;
    switch_record_use("simd");
    pthread_once(&once, fill_bit_positions);
    size_t line_ends;
    return find_cell_ends(index, (size_t)max_rows * index->layout->stride, &line_ends) &&
           find_row_starts(index, max_rows, stop, line_ends);
}
#else
bool csv_index_regular_rows(csv_index *index, uint32_t max_rows, uint32_t stop) {
    (void)index, (void)max_rows, (void)stop;
    return false;
}
#endif
