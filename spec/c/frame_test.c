#include "base/error.h"
#include "base/memory.h"
#include "record_generator.h"
#include "storage/frame_codec.h"
#include "variant/packed.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Reads from a copy with no padding, and at an odd address if `shift` is 1. */
static bool read_frames(const byte_buffer *frames, size_t shift, byte_buffer *serialized) {
    char *copy = memory_allocate(frames->size + shift);
    memcpy(copy + shift, frames->data, frames->size);
    bool read = drain_reader(frame_reader_create(copy + shift, frames->size), serialized);
    free(copy);
    return read;
}

static void round_trips_every_bit(void **state) {
    (void)state;
    batch_buffer source = {};
    for (uint64_t iteration = 0; iteration < 400; iteration++) {
        uint64_t seed = iteration;
        byte_buffer frames = {};
        byte_buffer expected = {};
        byte_buffer actual = {};
        for (int i = 0; i < 3; i++) {
            uint32_t count = 1 + random_below(&seed, iteration % 20 ? 100 : BATCH_ROWS);
            assert_true(frame_encode(&frames, generate_batch(&seed, count, &source)));
            serialize_batch(&expected, &source.rows);
        }
        assert_true(read_frames(&frames, iteration % 2, &actual));
        assert_same_serialization(&actual, &expected);
        byte_buffer_free(&frames);
    }
    batch_buffer_free(&source);
}

static size_t measure_bytes_per_number(double first, double step, uint32_t period) {
    double numbers[BATCH_ROWS];
    for (uint32_t row = 0; row < BATCH_ROWS; row++)
        numbers[row] = first + step * (row % period);
    batch records = {BATCH_ROWS, 1, false, {{.type = COLUMN_NUMBERS, .numbers = numbers}}};
    byte_buffer frames = {};
    assert_true(frame_encode(&frames, &records));
    size_t size = frames.size / BATCH_ROWS;
    byte_buffer_free(&frames);
    return size;
}

static void stores_integers_in_narrow_offsets(void **state) {
    (void)state;
    assert_int_equal(measure_bytes_per_number(0.1, 0, 1), 0);
    assert_int_equal(measure_bytes_per_number(1.7e12, -1, 256), 1);
    assert_int_equal(measure_bytes_per_number(-5, 1, 257), 2);
    assert_int_equal(measure_bytes_per_number(0, 1000, 2000), 4);
    assert_int_equal(measure_bytes_per_number(0, 0.5, 2), 8);
}

static void bounds_the_frames_of_wide_records(void **state) {
    (void)state;
    static const char text[10000 + BYTES_PADDING];
    slice slices[300];
    for (size_t row = 0; row < COUNT_OF(slices); row++)
        slices[row] = (slice){text, row < 200 ? 1 : 10000};
    batch records = {COUNT_OF(slices), 1, false, {{.type = COLUMN_STRINGS, .slices = slices}}};
    byte_buffer frames = {};
    assert_true(frame_encode(&frames, &records));

    uint32_t count = 0;
    for (slice remaining = {frames.data, (uint32_t)frames.size}; remaining.size > 0;) {
        const frame_header *frame = frame_read_next(&remaining);
        assert_in_range(frame->body_size, 1, FRAME_TARGET_SIZE + 32);
        count += frame->count;
    }
    assert_int_equal(count, COUNT_OF(slices));
    byte_buffer_free(&frames);
}

static void rejects_an_oversized_record(void **state) {
    (void)state;
    column huge = {.type = COLUMN_STRINGS, .slices = &(slice){"", PACKED_MAX_SIZE}};
    assert_false(frame_encode(&(byte_buffer){}, &(batch){1, 2, false, {huge, huge}}));
    assert_non_null(strstr(error_get_message(), "over the limit"));
}

static void detects_every_bit_flip_and_truncation(void **state) {
    (void)state;
    batch_buffer source = {};
    byte_buffer frames = {};
    byte_buffer serialized = {};
    assert_true(frame_encode(&frames, generate_batch(&(uint64_t){1}, 20, &source)));
    for (size_t offset = 0; offset < frames.size; offset++) {
        frames.data[offset] ^= 0x10;
        assert_false(read_frames(&frames, 0, &serialized));
        frames.data[offset] ^= 0x10;
        assert_true(offset == 0 ||
                    !read_frames(&(byte_buffer){frames.data, offset, 0}, 0, &serialized));
    }
    assert_int_equal(serialized.size, 0);
    byte_buffer_free(&frames);
    batch_buffer_free(&source);
}

/* A malformed file can have valid checksums, so this test bypasses them. */
static void decodes_malformed_frames_within_bounds(void **state) {
    (void)state;
    batch_buffer source = {};
    uint32_t rejected_count = 0;
    for (uint64_t iteration = 0; iteration < 4000; iteration++) {
        uint64_t seed = iteration;
        frame_encoder encoder = {.compression_level = iteration % 8 == 0};
        frame_decoder decoder = {};
        byte_buffer frames = {};
        byte_buffer serialized = {};
        frame_encode_next(&encoder, &frames, generate_batch(&seed, 1 + iteration % 16, &source), 0);
        size_t start = offsetof(frame_header, body_size);
        size_t offset = start + random_below(&seed, (uint32_t)MIN_OF(frames.size - start, 100U));
        frames.data[offset] = (char)random_below(&seed, iteration % 2 ? 16 : 256);

        frame_header *frame = memory_allocate(frames.size + BYTES_PADDING);
        const batch *records = frame_decode(&decoder, memcpy(frame, frames.data, frames.size));
        if (records && frame_values_are_valid(records))
            serialize_batch(&serialized, records);
        else
            rejected_count++;
        free(frame);
        byte_buffer_free(&serialized);
        byte_buffer_free(&frames);
        frame_encoder_free(&encoder);
        frame_decoder_free(&decoder);
    }
    assert_in_range(rejected_count, 500, 3900);
    batch_buffer_free(&source);
}

static bool is_record_accepted(bool ragged, char first, char second, char third) {
    slice values[] = {{&first, 1}, {&second, 1}, {&third, 1}};
    batch records = {.count = 1, .width = COUNT_OF(values), .ragged = ragged};
    for (uint32_t index = 0; index < records.width; index++)
        records.columns[index] = (column){.type = COLUMN_PACKED, .slices = &values[index]};
    return frame_values_are_valid(&records);
}

static void rejects_records_with_gaps(void **state) {
    (void)state;
    assert_true(is_record_accepted(true, PACKED_TRUE, PACKED_NIL, PACKED_ABSENT));
    assert_false(is_record_accepted(false, PACKED_TRUE, PACKED_NIL, PACKED_ABSENT));
    assert_false(is_record_accepted(true, PACKED_TRUE, PACKED_ABSENT, PACKED_TRUE));
    assert_false(is_record_accepted(true, PACKED_ABSENT, PACKED_ABSENT, PACKED_ABSENT));
    assert_false(is_record_accepted(false, PACKED_NIL, PACKED_TRUE, PACKED_TRUE));
    assert_false(is_record_accepted(false, PACKED_TRUE, PACKED_NUMBER, PACKED_TRUE));
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(round_trips_every_bit),
        cmocka_unit_test(stores_integers_in_narrow_offsets),
        cmocka_unit_test(bounds_the_frames_of_wide_records),
        cmocka_unit_test(rejects_an_oversized_record),
        cmocka_unit_test(detects_every_bit_flip_and_truncation),
        cmocka_unit_test(decodes_malformed_frames_within_bounds),
        cmocka_unit_test(rejects_records_with_gaps),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
