#include "base/error.h"
#include "base/memory.h"
#include "record_generator.h"
#include "storage/block_extract.h"
#include "storage/block_reader.h"
#include "storage/frame.h"
#include "storage/spill.h"
#include "temporary_directory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

constexpr int BUDGET = 1 << 20;
constexpr int FIRST_BUCKET = 5;

/* The parameters of a test block, and the expected content of each bucket. */
typedef struct scenario {
    uint64_t seed;
    uint32_t bucket_count;
    uint32_t batch_count;
    uint32_t max_rows;
    bool is_partitioned;
    uint64_t record_count;
    byte_buffer *buckets;
} scenario;

static partition_function *create_partition_function(const scenario *plan) {
    return plan->is_partitioned ? partition_function_create_round_robin(FIRST_BUCKET) : nullptr;
}

static void write_batches(kernel *writer, scenario *plan) {
    batch_buffer source = {};
    plan->buckets = memory_allocate_zeroed(plan->bucket_count, sizeof *plan->buckets);
    for (uint32_t i = 0; i < plan->batch_count; i++) {
        uint32_t input = plan->is_partitioned ? 0 : random_below(&plan->seed, plan->bucket_count);
        uint32_t count = 1 + random_below(&plan->seed, plan->max_rows);
        assert_true(kernel_add(writer, input, generate_batch(&plan->seed, count, &source)));
        for (uint32_t row = 0; row < count; row++) {
            uint64_t bucket = (FIRST_BUCKET + plan->record_count++) % plan->bucket_count;
            serialize_row(&plan->buckets[plan->is_partitioned ? bucket : input], &source.rows, row);
        }
    }
    batch_buffer_free(&source);
}

static void free_scenario(scenario *plan) {
    for (uint32_t bucket = 0; bucket < plan->bucket_count; bucket++)
        byte_buffer_free(&plan->buckets[bucket]);
    free(plan->buckets);
}

/* Returns the block's checksum. */
static uint64_t write_block(const char *path, scenario *plan, bool compress) {
    kernel *writer = block_writer_create(path, plan->bucket_count, create_partition_function(plan),
                                         BUDGET, compress);
    write_batches(writer, plan);
    assert_true(kernel_finish(writer));
    block_summary summary = *block_writer_summary(writer);
    assert_int_equal(summary.records, plan->record_count);
    for (uint32_t bucket = 0; bucket < plan->bucket_count; bucket++) {
        assert_int_equal(summary.bucket_bytes[bucket] > 0, plan->buckets[bucket].size > 0);
        summary.bytes -= summary.bucket_bytes[bucket];
    }
    assert_int_equal(summary.bytes, 0);
    kernel_destroy(writer);
    return summary.checksum;
}

static kernel *open_block(const char *path, uint32_t first, uint32_t end) {
    kernel *reader = block_reader_create(first, end);
    block_reader_add(reader, 0, path);
    return reader;
}

static void expect_buckets(byte_buffer *expected, const scenario *plan, uint32_t first,
                           uint32_t end) {
    for (uint32_t bucket = first; bucket < end; bucket++)
        byte_buffer_append(expected, plan->buckets[bucket].data, plan->buckets[bucket].size);
}

static void assert_reads(kernel *reader, const scenario *plan, uint32_t first, uint32_t end) {
    byte_buffer expected = {};
    byte_buffer actual = {};
    expect_buckets(&expected, plan, first, end);
    assert_true(drain_reader(reader, &actual));
    assert_same_serialization(&actual, &expected);
}

static bool extract_in_chunks(const char *path, uint32_t first, uint32_t end, byte_buffer *frames) {
    block_extractor *extractor = block_extractor_create();
    block_cursor cursor = {.first_bucket = first, .end_bucket = end};
    bool extracted = true;
    while (extracted && !cursor.at_end)
        extracted = block_extract(extractor, 0, path, &cursor, 1, frames);
    block_extractor_destroy(extractor);
    return extracted;
}

static void keeps_each_bucket_in_order(void **state) {
    (void)state;
    static const uint32_t bucket_counts[] = {1, 2, 7, 300, 10000};
    static const uint32_t batch_counts[] = {0, 1, 300, 12};
    for (uint32_t iteration = 0; iteration < 40; iteration++) {
        scenario plan = {
            .seed = iteration,
            .bucket_count = bucket_counts[iteration % 5],
            .batch_count = batch_counts[iteration % 4],
            .max_rows = iteration % 4 == 3 ? BATCH_ROWS : 5,
            .is_partitioned = iteration < 20,
        };
        write_block("block", &plan, iteration % 3 == 0);
        assert_reads(open_block("block", 0, plan.bucket_count), &plan, 0, plan.bucket_count);

        uint32_t first = random_below(&plan.seed, plan.bucket_count);
        uint32_t end = first + 1 + random_below(&plan.seed, plan.bucket_count - first);
        assert_reads(open_block("block", first, end), &plan, first, end);

        byte_buffer frames = {};
        assert_true(extract_in_chunks("block", first, end, &frames));
        assert_reads(frame_reader_create(frames.data, frames.size), &plan, first, end);
        byte_buffer_free(&frames);
        free_scenario(&plan);
    }
}

static scenario create_small_scenario(uint64_t seed) {
    return (scenario){seed, .bucket_count = 3, .batch_count = 2, .max_rows = 9,
                      .is_partitioned = true};
}

static void repeats_its_checksum_for_the_same_records(void **state) {
    (void)state;
    scenario plans[] = {create_small_scenario(1), create_small_scenario(1),
                        create_small_scenario(2)};
    uint64_t checksum = write_block("a", &plans[0], false);
    assert_int_equal(write_block("b", &plans[1], false), checksum);
    assert_int_not_equal(write_block("c", &plans[2], false), checksum);
    for (size_t i = 0; i < COUNT_OF(plans); i++)
        free_scenario(&plans[i]);
}

static void reads_files_in_order_and_reports_a_missing_file(void **state) {
    (void)state;
    static const char *const paths[] = {"a", "b"};
    kernel *reader = block_reader_create(1, 3);
    byte_buffer expected = {};
    byte_buffer actual = {};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        scenario plan = create_small_scenario(i);
        write_block(paths[i], &plan, false);
        block_reader_add(reader, 0, paths[i]);
        expect_buckets(&expected, &plan, 1, 3);
        free_scenario(&plan);
    }
    block_reader_add(reader, 0, "missing");

    for (const batch *records; kernel_next(reader, &records);)
        serialize_batch(&actual, records);
    assert_same_serialization(&actual, &expected);
    assert_int_equal(error_get_kind(), ERROR_BLOCK_LOST);
    assert_non_null(strstr(error_get_message(), "missing"));
    assert_int_equal(block_reader_current_file(reader), 2);
    kernel_destroy(reader);
}

static void assert_lost(const byte_buffer *bytes, size_t size) {
    byte_buffer output = {};
    temporary_directory_write_file("damaged", bytes->data, size);
    error_clear();
    assert_false(drain_reader(open_block("damaged", 0, 3), &output));
    assert_int_equal(error_get_kind(), ERROR_BLOCK_LOST);
    assert_non_null(strstr(error_get_message(), "damaged"));
    byte_buffer_free(&output);
}

static void detects_every_bit_flip_and_truncation(void **state) {
    (void)state;
    scenario plan = create_small_scenario(3);
    write_block("block", &plan, false);
    byte_buffer bytes = temporary_directory_read_file("block");
    size_t undetected_count = 0;
    for (size_t offset = 0; offset < bytes.size; offset++) {
        assert_lost(&bytes, offset);
        bytes.data[offset] ^= 0x40;
        temporary_directory_write_file("flipped", bytes.data, bytes.size);
        byte_buffer extract = {};
        undetected_count += extract_in_chunks("flipped", 0, 3, &extract);
        byte_buffer_free(&extract);
        assert_lost(&bytes, bytes.size);
        bytes.data[offset] ^= 0x40;
    }
    assert_int_equal(undetected_count, 0);
    byte_buffer_free(&bytes);
    free_scenario(&plan);
}

static void leaves_no_file_unless_finished(void **state) {
    (void)state;
    scenario plan = {.bucket_count = 1, .batch_count = 30, .max_rows = BATCH_ROWS};
    kernel *writer = block_writer_create("block", 1, nullptr, BUDGET, false);
    write_batches(writer, &plan);
    assert_int_equal(temporary_directory_count_files(), 1);
    assert_false(drain_reader(open_block("block", 0, 1), nullptr));
    kernel_destroy(writer);
    assert_int_equal(temporary_directory_count_files(), 0);
    free_scenario(&plan);

    writer = block_writer_create("no-directory/block", 1, nullptr, BUDGET, false);
    assert_false(kernel_finish(writer));
    assert_int_equal(error_get_kind(), ERROR_IO);
    kernel_destroy(writer);
}

static void partitions_by_and_drops_the_first_column(void **state) {
    (void)state;
    double buckets[] = {1, 0, 1};
    batch records = {.count = 3, .width = 2};
    records.columns[0] = (column){.type = COLUMN_NUMBERS, .numbers = buckets};
    records.columns[1] = (column){.type = COLUMN_NUMBERS, .numbers = (double[]){10, 20, 30}};
    kernel *writer =
        block_writer_create("block", 2, partition_function_create_first_column(), BUDGET, false);
    assert_true(kernel_add(writer, 0, &records) && kernel_finish(writer));
    kernel_destroy(writer);

    const batch *read;
    kernel *reader = open_block("block", 1, 2);
    assert_true(kernel_next(reader, &read));
    assert_true(read->count == 2 && read->width == 1);
    assert_true(read->columns[0].numbers[0] == 10 && read->columns[0].numbers[1] == 30);
    kernel_destroy(reader);

    static const double invalid_buckets[] = {2, -1, 0.5, __builtin_nan("")};
    for (size_t i = 0; i < COUNT_OF(invalid_buckets); i++) {
        buckets[2] = invalid_buckets[i];
        writer = block_writer_create("block", 2, partition_function_create_first_column(), BUDGET,
                                     false);
        assert_false(kernel_add(writer, 0, &records));
        kernel_destroy(writer);
    }
}

static void spills_to_an_unlinked_file(void **state) {
    (void)state;
    spill_set_directory(".");
    for (uint32_t is_partitioned = 0; is_partitioned < 2; is_partitioned++) {
        scenario plan = {.bucket_count = 4,
                         .batch_count = 40,
                         .max_rows = 900,
                         .is_partitioned = is_partitioned};
        uint64_t before = spill_total_bytes();
        kernel *writer =
            spill_writer_create(is_partitioned ? 4 : 1, create_partition_function(&plan), BUDGET);
        write_batches(writer, &plan);
        spill *runs = spill_writer_finish(writer);
        assert_int_equal(temporary_directory_count_files(), 0);
        assert_int_equal(spill_summary(runs)->bucket_count, 4);
        assert_int_equal(spill_total_bytes() - before, spill_summary(runs)->bytes);

        kernel *second = spill_reader_create(runs, 1, 4);
        assert_reads(spill_reader_create(runs, 0, 1), &plan, 0, 1);
        assert_reads(second, &plan, 1, 4);
        spill_destroy(runs);
        free_scenario(&plan);
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        TEMPORARY_DIRECTORY_TEST(keeps_each_bucket_in_order),
        TEMPORARY_DIRECTORY_TEST(repeats_its_checksum_for_the_same_records),
        TEMPORARY_DIRECTORY_TEST(reads_files_in_order_and_reports_a_missing_file),
        TEMPORARY_DIRECTORY_TEST(detects_every_bit_flip_and_truncation),
        TEMPORARY_DIRECTORY_TEST(leaves_no_file_unless_finished),
        TEMPORARY_DIRECTORY_TEST(partitions_by_and_drops_the_first_column),
        TEMPORARY_DIRECTORY_TEST(spills_to_an_unlinked_file),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
