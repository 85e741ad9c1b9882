#include "base/error.h"
#include "formats/object/object_format.h"
#include "io/file_listing.h"
#include "record_generator.h"
#include "temporary_directory.h"
#include "variant/packed.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static file_info get_file_info(const char *path) {
    file_entry entry;
    assert_true(file_inspect(path, &entry));
    return (file_info){path, entry.size, entry.version};
}

typedef struct object_file_output {
    output_stream *output;
    kernel *writer;
} object_file_output;

static object_file_output open_output(const char *path) {
    output_stream *output = output_stream_create(path, OUTPUT_UNCOMPRESSED);
    assert_non_null(output);
    return (object_file_output){output, object_writer_create(output, 2, 7)};
}

static void finish_output(object_file_output file) {
    byte_buffer commit_token = {};
    assert_true(kernel_finish(file.writer) && output_stream_finish(file.output, &commit_token));
    kernel_destroy(file.writer);
    output_stream_destroy(file.output);
    byte_buffer_free(&commit_token);
}

static void save_samples(const char *path, uint32_t batch_count, uint32_t max_rows,
                         byte_buffer *serialized) {
    uint64_t seed = batch_count;
    batch_buffer source = {};
    object_file_output file = open_output(path);
    for (uint32_t i = 0; i < batch_count; i++) {
        uint32_t count = 1 + random_below(&seed, max_rows);
        assert_true(kernel_add(file.writer, 0, generate_batch(&seed, count, &source)));
        serialize_batch(serialized, &source.rows);
    }
    finish_output(file);
    batch_buffer_free(&source);
}

static void reads_back_files_in_order(void **state) {
    (void)state;
    byte_buffer expected = {};
    byte_buffer actual = {};
    save_samples("large", 30, BATCH_ROWS, &expected);
    save_samples("empty", 0, 1, &expected);
    save_samples("small", 500, 8, &expected);
    file_info files[] = {get_file_info("large"), get_file_info("empty"), get_file_info("small")};
    assert_true(files[0].size < expected.size / 2);
    assert_true(drain_reader(object_reader_create(files, COUNT_OF(files)), &actual));
    assert_same_serialization(&actual, &expected);

    object_partition_info partition_info;
    assert_true(object_file_read_partition_info(&files[1], &partition_info));
    assert_true(partition_info.partition == 2 && partition_info.hash_partitions == 7);
}

static void assert_rejected(const char *bytes, size_t size, const char *cause) {
    byte_buffer serialized = {};
    temporary_directory_write_file("suspect", bytes, size);
    file_info file = get_file_info("suspect");
    assert_false(drain_reader(object_reader_create(&file, 1), &serialized));
    assert_int_equal(error_get_kind(), ERROR_INPUT);
    assert_non_null(strstr(error_get_message(), "suspect"));
    assert_non_null(strstr(error_get_message(), cause));
    byte_buffer_free(&serialized);
}

static byte_buffer create_small_file() {
    byte_buffer serialized = {};
    save_samples("small", 4, 8, &serialized);
    byte_buffer_free(&serialized);
    return temporary_directory_read_file("small");
}

static void rejects_every_bit_flip_and_truncation(void **state) {
    (void)state;
    byte_buffer bytes = create_small_file();
    for (size_t offset = 0; offset < bytes.size; offset++) {
        assert_rejected(bytes.data, offset, "truncated");
        bytes.data[offset] ^= 0x20;
        assert_rejected(bytes.data, bytes.size, offset < 8 ? "not an object file" : "damaged");
        bytes.data[offset] ^= 0x20;
    }
    byte_buffer_append(&bytes, "", 1);
    assert_rejected(bytes.data, bytes.size, "damaged");
    byte_buffer_free(&bytes);
}

static void rejects_a_file_with_a_missing_frame(void **state) {
    (void)state;
    byte_buffer bytes = create_small_file();
    char *frame = bytes.data + sizeof(object_header);
    size_t size = frame_size((const frame_header *)frame);
    memmove(frame, frame + size, bytes.size - sizeof(object_header) - size);
    assert_rejected(bytes.data, bytes.size - size, "damaged");
    byte_buffer_free(&bytes);
}

static void rejects_a_newer_version(void **state) {
    (void)state;
    byte_buffer bytes = create_small_file();
    object_header *header = (object_header *)bytes.data;
    header->version = OBJECT_VERSION + 1;
    header->checksum = object_header_compute_checksum(header);
    assert_rejected(bytes.data, bytes.size, "use a newer Sinter");
    byte_buffer_free(&bytes);
}

static void rejects_a_malformed_value_with_a_valid_checksum(void **state) {
    (void)state;
    static const char list[5 + BYTES_PADDING] = {PACKED_LIST, 9};
    batch records = {1, 1, false, {{.type = COLUMN_PACKED, .slices = &(slice){list, 5}}}};
    object_file_output file = open_output("crafted");
    assert_true(kernel_add(file.writer, 0, &records));
    finish_output(file);
    byte_buffer bytes = temporary_directory_read_file("crafted");
    assert_rejected(bytes.data, bytes.size, "damaged");
    byte_buffer_free(&bytes);
}

constexpr int FIXTURE_ROWS = 100;

/* Appends the fixture's records, which together use every column encoding. */
static void serialize_fixture(byte_buffer *serialized) {
    for (uint32_t row = 0; row < FIXTURE_ROWS; row++) {
        packed_append_string(serialized, "key", 3);
        packed_append_string(serialized, "abcdefgh", row % 9);
        double numbers[] = {-0.0, row - 50.0, row * 100.0, 1.7e12 + row * 1e6, row / 3.0};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            packed_append_number(serialized, numbers[i]);
        if (row % 2) {
            packed_append_header(serialized, PACKED_LIST, 2);
            packed_append_tag(serialized, PACKED_TRUE);
            packed_append_string(serialized, "odd", 3);
        }
        packed_append_tag(serialized, PACKED_ABSENT);
    }
}

/* Never regenerate this fixture: it represents files that users already have. */
static void reads_a_file_of_version_1(void **state) {
    (void)state;
    byte_buffer expected = {};
    byte_buffer actual = {};
    serialize_fixture(&expected);
    file_info file = get_file_info("spec/fixtures/version-1.sinter");
    assert_true(drain_reader(object_reader_create(&file, 1), &actual));
    assert_same_serialization(&actual, &expected);

    object_partition_info partition_info;
    assert_true(object_file_read_partition_info(&file, &partition_info));
    assert_true(partition_info.partition == 2 && partition_info.hash_partitions == 7);
}

int main() {
    const struct CMUnitTest tests[] = {
        TEMPORARY_DIRECTORY_TEST(reads_back_files_in_order),
        TEMPORARY_DIRECTORY_TEST(rejects_every_bit_flip_and_truncation),
        TEMPORARY_DIRECTORY_TEST(rejects_a_file_with_a_missing_frame),
        TEMPORARY_DIRECTORY_TEST(rejects_a_newer_version),
        TEMPORARY_DIRECTORY_TEST(rejects_a_malformed_value_with_a_valid_checksum),
        cmocka_unit_test(reads_a_file_of_version_1),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
