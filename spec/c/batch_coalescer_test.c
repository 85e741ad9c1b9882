/* Tests that the coalescer preserves records and their order. */
#include "record_generator.h"
#include "vector/batch_coalescer.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Produces random batches, each repeated several times, and serialises them. */
typedef struct repeating_source {
    kernel base;
    uint64_t seed;
    uint32_t remaining_batches;
    batch_buffer buffer;
    byte_buffer serialized;
} repeating_source;

static bool produce_batch(kernel *base, const batch **records) {
    repeating_source *self = (repeating_source *)base;
    if (self->remaining_batches == 0)
        return true;
    self->remaining_batches--;
    if (self->buffer.rows.count == 0 || random_below(&self->seed, 4) == 0)
        generate_batch(&self->seed, 1 + random_below(&self->seed, 70), &self->buffer);
    *records = &self->buffer.rows;
    serialize_batch(&self->serialized, *records);
    return true;
}

static void free_buffer(kernel *base) {
    batch_buffer_free(&((repeating_source *)base)->buffer);
}

static void produces_the_same_records_in_fewer_batches(void **state) {
    (void)state;
    constexpr int BATCH_COUNT = 2000;
    static const kernel_methods methods = {.next = produce_batch, .destroy = free_buffer};
    repeating_source source = {{&methods}, .seed = 1, .remaining_batches = BATCH_COUNT};
    kernel *coalescer = batch_coalescer_create(&source.base);
    byte_buffer serialized = {};
    uint32_t batch_count = 0;
    for (const batch *records; kernel_next(coalescer, &records) && records; batch_count++)
        serialize_batch(&serialized, records);
    kernel_destroy(coalescer);
    assert_int_equal(source.remaining_batches, 0);
    assert_true(batch_count < BATCH_COUNT);
    assert_same_serialization(&serialized, &source.serialized);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(produces_the_same_records_in_fewer_batches)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
