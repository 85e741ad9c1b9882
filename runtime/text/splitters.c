#include "text/splitters.h"

#include "base/memory.h"
#include "text/captures.h"
#include "text/pattern_program.h"
#include "text/separator.h"

#include <stdlib.h>

constexpr int BLOCK_SIZE = 64; /* bytes that are classified at once */
constexpr int MAX_RUNS_PER_BLOCK = BLOCK_SIZE / 2;

typedef struct splitter splitter;

struct splitter {
    kernel base;

    /* Appends pieces to `output` until it is full or the input is exhausted. */
    void (*fill)(splitter *self);

    const slice *texts;
    uint32_t text_count;
    uint32_t row;    /* index of the current text */
    uint32_t offset; /* byte offset in the current text */

    const pattern *compiled_pattern;
    const byte_set *members;
    capture_layout layout;
    slice separator;

    batch output;
    byte_buffer cells;
};

static void advance_row(splitter *self) {
    self->row++;
    self->offset = 0;
}

static void fill_matches(splitter *self) {
    int32_t marks[PATTERN_MAX_MARKS];
    while (self->row < self->text_count && self->output.count < BATCH_ROWS) {
        slice text = self->texts[self->row];
        pattern_subject subject = {text.data, text.data + text.size, BYTES_PADDING, INT64_MAX};
        if (self->offset <= text.size && pattern_search_subject(self->compiled_pattern, &subject,
                                                                (int32_t)self->offset, marks)) {
            capture_layout_write(&self->layout, self->output.count++, text.data, marks);
            self->offset = (uint32_t)marks[1] + (marks[0] == marks[1]);
        } else {
            advance_row(self);
        }
    }
}

static void fill_separated(splitter *self) {
    slice *pieces = (slice *)self->cells.data;
    while (self->row < self->text_count && self->output.count < BATCH_ROWS) {
        slice text = self->texts[self->row];
        pieces[self->output.count++] = separator_next_piece(self->separator, text, &self->offset);
        if (self->offset > text.size)
            advance_row(self);
    }
}

/* Writes the runs delimited by the masks `starts` and `ends`, four per iteration so that the trip
 * count predicts well. May overwrite up to three pieces after the last. */
static inline __attribute__((always_inline)) uint32_t write_runs(slice *pieces, const char *block,
                                                                 uint64_t starts, uint64_t ends) {
    const uint64_t last_bit = (uint64_t)1 << (BLOCK_SIZE - 1);
    uint32_t count = (uint32_t)__builtin_popcountll(ends);
    for (; ends; pieces += 4) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            uint32_t start = (uint32_t)__builtin_ctzll(starts | last_bit);
            pieces[i].data = block + start;
            pieces[i].size = (uint32_t)__builtin_ctzll(ends | last_bit) - start;
            starts &= starts - 1;
            ends &= ends - 1;
        }
    }
    return count;
}

/* No block starts inside a run: a run that crosses a block's end starts the next block. */
static inline __attribute__((always_inline)) void
fill_classified_runs(splitter *self, uint64_t (*classify)(const byte_set *set, const char *block)) {
    slice *pieces = (slice *)self->cells.data;
    const byte_set *members = self->members;
    uint32_t count = 0, row = self->row, offset = self->offset;
    while (row < self->text_count && count <= BATCH_ROWS - MAX_RUNS_PER_BLOCK) {
        const char *block = self->texts[row].data + offset;
        uint32_t remaining = self->texts[row].size - offset;
        uint64_t member_mask = classify(members, block);
        if (remaining < BLOCK_SIZE)
            member_mask &= ((uint64_t)1 << remaining) - 1;
        count += write_runs(pieces + count, block, member_mask & ~(member_mask << 1),
                            ~member_mask & member_mask << 1);
        if (remaining < BLOCK_SIZE) {
            row++;
            offset = 0;
        } else if (~member_mask) {
            offset += BLOCK_SIZE - (uint32_t)__builtin_clzll(~member_mask);
        } else {
            uint32_t size =
                (uint32_t)(byte_set_skip(members, block, block + remaining, block) - block);
            pieces[count++] = (slice){block, size};
            offset += size;
        }
    }
    self->output.count = count;
    self->row = row;
    self->offset = offset;
}

static inline uint64_t classify_scalar(const byte_set *set, const char *block) {
    uint64_t member_mask = 0;
    for (int i = 0; i < BLOCK_SIZE; i++)
        member_mask |= (uint64_t)byte_set_has(set, block[i]) << i;
    return member_mask;
}

static void fill_runs(splitter *self) {
    fill_classified_runs(self, classify_scalar);
}

#if CPU_X86
CPU_AVX2 static inline uint64_t classify_avx2(const byte_set *set, const char *block) {
    return byte_set_test_32(set, block) | (uint64_t)byte_set_test_32(set, block + 32) << 32;
}

CPU_AVX2 static void fill_runs_avx2(splitter *self) {
    fill_classified_runs(self, classify_avx2);
}
#endif

static bool add_texts(kernel *base, uint32_t input, const batch *records) {
    (void)input;
    splitter *self = (splitter *)base;
    self->texts = records->columns[0].slices;
    self->text_count = records->count;
    self->row = self->offset = 0;
    return true;
}

static bool produce_pieces(kernel *base, const batch **records) {
    splitter *self = (splitter *)base;
    self->output.count = 0;
    self->fill(self);
    *records = self->output.count > 0 ? &self->output : nullptr;
    return true;
}

static void destroy_splitter(kernel *base) {
    splitter *self = (splitter *)base;
    byte_buffer_free(&self->cells);
    free((char *)self->separator.data);
    free(self);
}

static splitter *create_splitter(void (*fill)(splitter *self)) {
    static const kernel_methods METHODS = {
        .add = add_texts, .next = produce_pieces, .destroy = destroy_splitter};
    splitter *self = NEW(splitter);
    self->base.methods = &METHODS;
    self->fill = fill;
    return self;
}

kernel *splitter_create_gmatch(const pattern *compiled_pattern) {
    const byte_set *members = pattern_get_run_set(compiled_pattern);
    splitter *self = create_splitter(members ? fill_runs : fill_matches);
#if CPU_X86
    if (members && compiled_pattern->vectorised)
        self->fill = fill_runs_avx2;
#endif
    self->compiled_pattern = compiled_pattern;
    self->members = members;
    capture_layout_init(&self->layout, compiled_pattern, false, BATCH_ROWS, &self->cells,
                        self->output.columns);
    self->output.width = self->layout.width;
    return &self->base;
}

kernel *splitter_create_separator(const char *separator, uint32_t size) {
    splitter *self = create_splitter(fill_separated);
    self->separator = (slice){memory_duplicate(separator, size), size};
    slice *pieces = (slice *)byte_buffer_reserve(&self->cells, BATCH_ROWS * sizeof(slice));
    self->output.columns[0] = (column){.type = COLUMN_STRINGS, .slices = pieces};
    self->output.width = 1;
    return &self->base;
}
