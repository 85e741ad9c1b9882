#include "base/error.h"
#include "formats/text/text_reader.h"
#include "record_generator.h"
#include "temporary_directory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static kernel *open_split(const char *path, uint64_t start, uint64_t end) {
    file_split split = {temporary_directory_describe_file(path), start, end};
    return line_reader_create(split_reader_create(&split, 1, nullptr));
}

/* Appends each line followed by "|", and destroys `reader`. */
static bool serialize_lines(kernel *reader, byte_buffer *serialized) {
    const batch *lines = nullptr;
    bool succeeded = false;
    while ((succeeded = kernel_next(reader, &lines)) && lines) {
        assert_in_range(lines->count, 1, BATCH_ROWS);
        for (uint32_t row = 0; row < lines->count; row++) {
            slice line = lines->columns[0].slices[row];
            byte_buffer_append(serialized, line.data, line.size);
            byte_buffer_append(serialized, "|", 1);
        }
    }
    kernel_destroy(reader);
    return succeeded;
}

/* Writes random lines to the file "text", and returns them in the format of serialize_lines. */
static byte_buffer write_lines(uint64_t *seed, uint32_t count, uint32_t max_line_size) {
    static const char *const ends[] = {"\n", "\r\n", "\r"};
    byte_buffer text = {};
    byte_buffer serialized = {};
    byte_buffer_append(&text, "\xEF\xBB\xBF", random_below(seed, 2) ? 3 : 0);
    uint32_t line_end_kind_count = 1 + random_below(seed, 3);
    for (uint32_t line = 0; line < count; line++) {
        uint32_t size = random_below(seed, max_line_size + 1);
        for (uint32_t i = 0; i < size; i++) {
            const char *byte = &"abc \t\xFF"[random_below(seed, 7)];
            byte_buffer_append(&text, byte, 1);
            byte_buffer_append(&serialized, byte, 1);
        }
        byte_buffer_append(&serialized, "|", 1);
        bool after_return = text.size > 0 && text.data[text.size - 1] == '\r';
        const char *end = after_return ? "\r" : ends[random_below(seed, line_end_kind_count)];
        if (line + 1 < count || size == 0 || random_below(seed, 2))
            byte_buffer_append(&text, end, strlen(end));
    }
    temporary_directory_write_file("text", text.data, text.size);
    byte_buffer_free(&text);
    return serialized;
}

static void assert_lines(uint64_t split_size, const byte_buffer *expected) {
    uint64_t size = temporary_directory_describe_file("text").size;
    byte_buffer actual = {};
    for (uint64_t start = 0; start == 0 || start < size; start += split_size)
        assert_true(
            serialize_lines(open_split("text", start, MIN_OF(start + split_size, size)), &actual));
    assert_int_equal(actual.size, expected->size);
    assert_memory_equal(actual.data, expected->data, actual.size);
    byte_buffer_free(&actual);
}

static void reads_the_same_lines_for_any_split_and_read_size(void **state) {
    (void)state;
    for (uint64_t iteration = 0; iteration < 300; iteration++) {
        uint64_t seed = iteration;
        byte_buffer expected = write_lines(&seed, random_below(&seed, 12), iteration % 3 ? 3 : 90);
        split_reader_set_read_size(iteration % 2 ? 1 + random_below(&seed, 9) : 0);
        static const uint64_t split_sizes[] = {1, 2, 3, 5, 64, 100000};
        for (size_t i = iteration % 3 ? 0 : 3; i < COUNT_OF(split_sizes); i++)
            assert_lines(split_sizes[i], &expected);
        byte_buffer_free(&expected);
    }
    split_reader_set_read_size(0);
}

static void handles_full_batches_and_lines_longer_than_a_read(void **state) {
    (void)state;
    static const uint32_t shapes[][2] = {{9000, 0}, {9000, 1}, {20000, 40}, {3, 700000}};
    for (uint64_t iteration = 0; iteration < 16; iteration++) {
        uint64_t seed = iteration;
        byte_buffer expected =
            write_lines(&seed, shapes[iteration % 4][0], shapes[iteration % 4][1]);
        assert_lines(4099, &expected);
        assert_lines(1 << 30, &expected);
        byte_buffer_free(&expected);
    }
}

static void finds_the_line_number_of_a_row(void **state) {
    (void)state;
    temporary_directory_write_file("text", "a\r\nb\rc\n\nlast", 12);
    kernel *reader = open_split("text", 4, 12);
    const batch *lines = nullptr;
    assert_true(kernel_next(reader, &lines));
    byte_buffer location = {};
    kernel_locate(reader, 1, &location);
    byte_buffer_append(&location, "", 1);
    assert_string_equal(location.data, "text, line 4");
    byte_buffer_free(&location);
    kernel_destroy(reader);
}

static void rejects_a_line_over_the_limit(void **state) {
    (void)state;
    temporary_directory_write_file("text", "short\n", 6);
    assert_int_equal(truncate("text", SPLIT_READER_MAX_RECORD_SIZE + 100), 0);
    byte_buffer serialized = {};
    assert_false(serialize_lines(open_split("text", 0, 10), &serialized));
    assert_non_null(strstr(error_get_message(), "text, line 2: this record is over the limit"));
    byte_buffer_free(&serialized);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_the_same_lines_for_any_split_and_read_size),
        cmocka_unit_test(handles_full_batches_and_lines_longer_than_a_read),
        cmocka_unit_test(finds_the_line_number_of_a_row),
        cmocka_unit_test(rejects_a_line_over_the_limit),
    };
    return cmocka_run_group_tests(tests, temporary_directory_enter, temporary_directory_leave);
}
