#include "vector/batch_builder.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "variant/packed_access.h"

#include <stdlib.h>
#include <string.h>

/* A column above this size ends the batch, regardless of the row count. */
constexpr int MAX_COLUMN_BYTES = 512 * 1024;
constexpr int MAX_POOLED_COLUMNS = 16;

/* A pool of empty columns: allocating a column costs more than processing a small partition. */
static column_builder *column_pool[MAX_POOLED_COLUMNS];
static size_t pooled_count;

static column_builder *acquire_column() {
    if (pooled_count > 0)
        return column_pool[--pooled_count];
    return memset(memory_allocate(sizeof(column_builder)), 0, offsetof(column_builder, numbers));
}

static void release_column(column_builder *values) {
    byte_buffer_free(&values->bytes);
    if (pooled_count < MAX_POOLED_COLUMNS)
        column_pool[pooled_count++] = values;
    else
        free(values);
}

batch_builder *batch_builder_create(uint32_t column_count) {
    batch_builder *self = memory_allocate(sizeof *self);
    self->count = self->limit = 0;
    self->output.width = self->column_count = column_count;
    self->output.ragged = false;
    for (uint32_t i = 0; i < column_count; i++)
        self->columns[i] = acquire_column();
    return self;
}

void batch_builder_destroy(batch_builder *self) {
    batch_builder_clear(self);
    for (uint32_t i = 0; i < self->column_count; i++)
        release_column(self->columns[i]);
    free(self);
}

void batch_builder_end_value(batch_builder *self, column_builder *target) {
    target->ends[self->count] = (uint32_t)target->bytes.size;
    if (target->bytes.size > MAX_COLUMN_BYTES)
        self->limit = 0;
}

void batch_builder_write_string(batch_builder *self, column_builder *target, const char *data,
                                size_t size) {
    char *start = byte_buffer_reserve(&target->bytes, PACKED_HEADER_SIZE + size);
    packed_write_string(start, PACKED_STRING, (slice){data, (uint32_t)size});
    target->bytes.size += PACKED_HEADER_SIZE + size;
    batch_builder_end_value(self, target);
}

/* Points `values->slices` at the raw strings. Returns false if any value is not a string. */
static bool try_build_string_slices(column_builder *values, int32_t count) {
    uint32_t start = 0;
    for (int32_t row = 0; row < count; row++) {
        const char *value = values->bytes.data + start;
        if (values->ends[row] == 0 || *value != PACKED_STRING)
            return false;
        values->slices[row] =
            (slice){value + PACKED_HEADER_SIZE, values->ends[row] - start - PACKED_HEADER_SIZE};
        start = values->ends[row];
    }
    return true;
}

static void build_packed_slices(column_builder *values, int32_t count) {
    char *packed_numbers = byte_buffer_reserve(&values->bytes, (size_t)count * PACKED_NUMBER_SIZE);
    uint32_t start = 0;
    for (int32_t row = 0; row < count; row++) {
        if (values->ends[row] == 0) {
            values->slices[row] = (slice){packed_numbers, PACKED_NUMBER_SIZE};
            packed_numbers = packed_write_number(packed_numbers, values->numbers[row]);
        } else {
            values->slices[row] = (slice){values->bytes.data + start, values->ends[row] - start};
            start = values->ends[row];
        }
    }
}

void batch_builder_finish_column(batch_builder *self, uint32_t index) {
    column_builder *values = self->columns[index];
    column *output = &self->output.columns[index];
    if (values->bytes.size == 0) {
        *output = (column){.type = COLUMN_NUMBERS, .numbers = values->numbers};
    } else if (try_build_string_slices(values, self->count)) {
        *output = (column){.type = COLUMN_STRINGS, .slices = values->slices};
    } else {
        build_packed_slices(values, self->count);
        *output = (column){.type = COLUMN_PACKED, .slices = values->slices};
    }
}

void batch_builder_select_column(batch_builder *self, uint32_t index, const column *source,
                                 bool consecutive) {
    column_builder *values = self->columns[index];
    column *output = &self->output.columns[index];
    const int32_t *selection = self->selection;
    int32_t count = self->count;
    output->type = source->type;
    if (source->type == COLUMN_NUMBERS) {
        for (int32_t row = 0; row < count && !consecutive; row++)
            values->numbers[row] = source->numbers[selection[row]];
        output->numbers = consecutive ? source->numbers + selection[0] : values->numbers;
    } else {
        for (int32_t row = 0; row < count && !consecutive; row++)
            values->slices[row] = source->slices[selection[row]];
        output->slices = consecutive ? source->slices + selection[0] : values->slices;
    }
}

CPU_CLONES static void fill_numbers(double *numbers, int32_t count, double number) {
    for (int32_t row = 0; row < count; row++)
        numbers[row] = number;
}

void batch_builder_fill_column(batch_builder *self, uint32_t index, double number) {
    fill_numbers(self->columns[index]->numbers, self->count, number);
    batch_builder_finish_column(self, index);
}

void batch_builder_clear(batch_builder *self) {
    size_t row_count = MIN_OF(self->count + 1, BATCH_ROWS); /* a record may be half written */
    for (uint32_t i = 0; i < self->column_count; i++) {
        column_builder *values = self->columns[i];
        if (values->bytes.size > 0)
            memset(values->ends, 0, row_count * sizeof *values->ends);
        values->bytes.size = 0;
    }
    self->count = 0;
}
