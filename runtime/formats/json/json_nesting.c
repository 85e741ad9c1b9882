/* For summaries, split boundaries move forward until no backslash precedes them, so that no split
 * starts inside an escape. Only string bytes, and possibly a closing quote, move to another split.
 */
#include "formats/json/json_nesting.h"

#include "base/cpu.h"

#if CPU_X86
#include <emmintrin.h>
#endif

constexpr int BLOCK_SIZE = 64;
constexpr int LOWER_CASE_BIT = 0x20; /* setting this bit maps [ to { and ] to } */

typedef struct scan_state {
    json_split_summary summary;
    bool is_escaped; /* the next byte follows an escaping backslash */
} scan_state;

static inline void scan_byte(scan_state *self, char byte) {
    json_split_summary *summary = &self->summary;
    char folded = (char)(byte | LOWER_CASE_BIT);
    summary->depth_changes[summary->has_odd_quotes] += (folded == '{') - (folded == '}');
    summary->has_odd_quotes ^= byte == '"' && !self->is_escaped;
    self->is_escaped = byte == '\\' && !self->is_escaped;
}

#if CPU_X86
static inline uint64_t match_byte(const char *block, char ignored_bits, char byte) {
    uint64_t mask = 0;
    for (size_t position = 0; position < BLOCK_SIZE; position += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(block + position));
        bytes = _mm_or_si128(bytes, _mm_set1_epi8(ignored_bits));
        mask |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte))) << position;
    }
    return mask;
}

/* Returns false, with `self` unchanged, if `block` contains or continues an escape. */
static inline bool scan_block(scan_state *self, const char *block) {
    if (self->is_escaped || match_byte(block, 0, '\\'))
        return false;
    json_split_summary *summary = &self->summary;
    uint64_t odd = match_byte(block, 0, '"') ^ summary->has_odd_quotes;
    for (int shift = 1; shift < BLOCK_SIZE; shift *= 2)
        odd ^= odd << shift;
    uint64_t opens = match_byte(block, LOWER_CASE_BIT, '{'),
             closes = match_byte(block, LOWER_CASE_BIT, '}');
    for (int side = 0; side < 2; side++) {
        uint64_t outside_strings = side ? odd : ~odd;
        summary->depth_changes[side] += __builtin_popcountll(opens & outside_strings) -
                                        __builtin_popcountll(closes & outside_strings);
    }
    summary->has_odd_quotes = odd >> (BLOCK_SIZE - 1);
    return true;
}
#else
static inline bool scan_block(scan_state *self, const char *block) {
    (void)self;
    (void)block;
    return false;
}
#endif

CPU_CLONES static void scan_bytes(scan_state *self, const char *bytes, size_t size) {
    for (size_t position = 0; position < size; position += BLOCK_SIZE) {
        size_t count = MIN_OF(size - position, (size_t)BLOCK_SIZE);
        if (count == BLOCK_SIZE && scan_block(self, bytes + position))
            continue;
        for (size_t i = 0; i < count; i++)
            scan_byte(self, bytes[position + i]);
    }
}

/* Leaves the buffer empty only at the end of the file. */
static bool refill_if_empty(split_reader *input) {
    return input->size > 0 || split_reader_refill(input, 0);
}

/* Moves a split boundary that follows the byte `previous` past any escape. */
static bool skip_escape(split_reader *input, char previous, scan_state *self) {
    while (previous == '\\') {
        if (!refill_if_empty(input))
            return false;
        if (input->size == 0)
            break;
        scan_byte(self, previous = input->data[0]);
        split_reader_consume(input, 1);
    }
    return true;
}

static bool align_split_start(split_reader *input) {
    return skip_escape(input, input->byte_before_split, &(scan_state){});
}

bool json_summarize_split(split_reader *input, json_split_summary *summary) {
    if (!align_split_start(input))
        return false;
    scan_state self = {};
    char last = '\0';
    while (input->offset < input->split->end) {
        if (!refill_if_empty(input))
            return false;
        size_t size = MIN_OF(input->size, input->split->end - input->offset);
        if (size == 0)
            break;
        scan_bytes(&self, input->data, size);
        last = input->data[size - 1];
        split_reader_consume(input, size);
    }
    if (!skip_escape(input, last, &self))
        return false;
    *summary = self.summary;
    return true;
}

void json_nesting_advance(json_nesting *nesting, const json_split_summary *summary) {
    nesting->depth += summary->depth_changes[nesting->in_string];
    nesting->in_string ^= summary->has_odd_quotes;
}

bool json_find_item(split_reader *input, json_nesting start, bool *found) {
    *found = false;
    if (!align_split_start(input))
        return false;
    for (scan_state self = {}; !*found && input->offset < input->limit;
         split_reader_consume(input, 1)) {
        if (!refill_if_empty(input))
            return false;
        if (input->size == 0)
            break;
        scan_byte(&self, input->data[0]);
        json_nesting nesting = start;
        json_nesting_advance(&nesting, &self.summary);
        *found = input->data[0] == ',' && nesting.depth == 1 && !nesting.in_string;
    }
    return true;
}
