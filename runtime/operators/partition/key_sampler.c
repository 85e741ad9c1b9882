/* Reservoir sampling with Li's Algorithm L, which skips directly from one replacement to the
 * next. */
#include "operators/partition/key_sampler.h"

#include "base/memory.h"
#include "operators/key/inline_key.h"
#include "variant/packed.h"
#include "vector/packed_column.h"

#include <math.h>
#include <stdlib.h>

typedef struct key_sampler {
    kernel base;
    uint32_t sample_size;
    uint64_t random_state;
    uint64_t record_count;
    uint64_t next_sampled_index;    /* the index of the next record to sample */
    double replacement_probability; /* that a record replaces a sampled key */

    byte_buffer *reservoir; /* one packed key per entry */
    size_t reservoir_count;
    size_t reservoir_capacity;

    bool finished;
    size_t emitted_count;
    batch output;
    slice keys[BATCH_ROWS];
    double weights[BATCH_ROWS];
} key_sampler;

/* Returns a random number strictly between 0 and 1. */
static double draw_uniform(key_sampler *self) {
    self->random_state += UINT64_C(0x9e3779b97f4a7c15);
    return ((double)(inline_key_scramble_bits(self->random_state) >> 12) + 0.5) * 0x1p-52;
}

static byte_buffer *choose_reservoir_entry(key_sampler *self) {
    if (self->reservoir_count == self->sample_size) {
        byte_buffer *replaced = &self->reservoir[(size_t)(draw_uniform(self) * self->sample_size)];
        replaced->size = 0;
        return replaced;
    }
    RESERVE(self->reservoir, self->reservoir_capacity, self->reservoir_count + 1);
    self->reservoir[self->reservoir_count] = (byte_buffer){};
    return &self->reservoir[self->reservoir_count++];
}

static uint64_t draw_skip_count(key_sampler *self) {
    if (self->reservoir_count < self->sample_size)
        return 0;
    self->replacement_probability *= pow(draw_uniform(self), 1.0 / self->sample_size);
    return (uint64_t)fmin(log(draw_uniform(self)) / log1p(-self->replacement_probability), 0x1p62);
}

static bool add(kernel *base, uint32_t input, const batch *records) {
    key_sampler *self = (key_sampler *)base;
    (void)input;
    while (self->next_sampled_index < self->record_count + records->count) {
        uint32_t row = (uint32_t)(self->next_sampled_index - self->record_count);
        packed_append_cell(choose_reservoir_entry(self), &records->columns[0], row);
        self->next_sampled_index += 1 + draw_skip_count(self);
    }
    self->record_count += records->count;
    return true;
}

static bool finish(kernel *base) {
    ((key_sampler *)base)->finished = true;
    return true;
}

static bool next(kernel *base, const batch **records) {
    key_sampler *self = (key_sampler *)base;
    if (!self->finished || self->emitted_count == self->reservoir_count)
        return true;
    self->output.count =
        (uint32_t)MIN_OF(self->reservoir_count - self->emitted_count, (size_t)BATCH_ROWS);
    for (uint32_t i = 0; i < self->output.count; i++) {
        const byte_buffer *key = &self->reservoir[self->emitted_count++];
        self->keys[i] = (slice){key->data, (uint32_t)key->size};
        self->weights[i] = (double)self->record_count / (double)self->reservoir_count;
    }
    *records = &self->output;
    return true;
}

static void destroy(kernel *base) {
    key_sampler *self = (key_sampler *)base;
    for (size_t i = 0; i < self->reservoir_count; i++)
        byte_buffer_free(&self->reservoir[i]);
    free(self->reservoir);
    free(self);
}

kernel *key_sampler_create(uint32_t count, uint64_t seed) {
    static const kernel_methods methods = {
        .add = add, .finish = finish, .next = next, .destroy = destroy};
    key_sampler *self = NEW(key_sampler);
    self->base.methods = &methods;
    self->sample_size = count;
    self->random_state = inline_key_scramble_bits(seed);
    self->next_sampled_index = count == 0 ? UINT64_MAX : 0;
    self->replacement_probability = 1;
    self->output.width = 2;
    self->output.columns[0] = (column){.type = COLUMN_PACKED, .slices = self->keys};
    self->output.columns[1] = (column){.type = COLUMN_NUMBERS, .numbers = self->weights};
    return &self->base;
}
