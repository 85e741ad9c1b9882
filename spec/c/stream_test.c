/* Tests input and output streams against the system's compression programs. */
#include "base/error.h"
#include "io/input_stream.h"
#include "io/output_stream.h"
#include "record_generator.h"
#include "temporary_directory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static const struct {
    const char *path;
    const char *program;
} formats[] = {{"a.gz", "gzip"}, {"a.zst", "zstd -q"}, {"a.bz2", "bzip2"}, {"a.xz", "xz -0"}};

static void run_program(const char *program, const char *arguments, const char *path) {
    char command[200];
    (void)snprintf(command, sizeof command, "%s %s %s", program, arguments, path);
    assert_int_equal(system(command), 0);
}

static byte_buffer generate_text(uint32_t lines) {
    byte_buffer text = {};
    uint64_t seed = lines;
    for (uint32_t line = 0; line < lines; line++)
        byte_buffer_format(&text, "%u,%x\n", line, random_below(&seed, 1U << 30));
    return text;
}

static bool read_all(const char *path, const char *encoding, size_t step, byte_buffer *text) {
    file_info file = temporary_directory_describe_file(path);
    input_stream *input = input_stream_open(&file, 0, file.size, encoding);
    bool succeeded = input != nullptr;
    for (size_t size = step; succeeded && size == step; text->size += size)
        succeeded = input_stream_read(input, byte_buffer_reserve(text, step), step, &size);
    input_stream_close(input);
    return succeeded;
}

static void assert_reads(const char *path, const char *encoding, size_t step, const char *expected,
                         size_t size) {
    byte_buffer text = {};
    assert_true(read_all(path, encoding, step, &text));
    assert_int_equal(text.size, size);
    assert_memory_equal(text.data, expected, size);
    byte_buffer_free(&text);
}

static void assert_rejects(const char *path, const char *encoding, const char *cause) {
    byte_buffer text = {};
    assert_false(read_all(path, encoding, 4096, &text));
    assert_int_equal(error_get_kind(), ERROR_INPUT);
    assert_non_null(strstr(error_get_message(), cause));
    byte_buffer_free(&text);
}

static void reads_every_member_of_a_compressed_file(void **state) {
    (void)state;
    byte_buffer text = generate_text(30000);
    temporary_directory_write_file("first", text.data, 1000);
    temporary_directory_write_file("empty", "", 0);
    temporary_directory_write_file("second", text.data + 1000, text.size - 1000);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        run_program(formats[i].program, "-c first empty second >", formats[i].path);
        assert_reads(formats[i].path, nullptr, 7, text.data, text.size);
        assert_reads(formats[i].path, nullptr, 1 << 20, text.data, text.size);
    }
    byte_buffer_free(&text);
}

/* Zero padding shifts the second member across a read boundary, one byte per iteration. */
static void reads_a_gzip_member_across_any_boundary(void **state) {
    (void)state;
    temporary_directory_write_file("named", "word\n", 5);
    run_program("gzip", "-c named >", "member.gz");
    byte_buffer member = temporary_directory_read_file("member.gz");
    for (size_t shift = 0; shift <= member.size; shift++) {
        byte_buffer file = {};
        byte_buffer_append(&file, member.data, member.size);
        size_t padding = (128 << 10) - member.size - shift;
        memset(byte_buffer_reserve(&file, padding), 0, padding);
        file.size += padding;
        byte_buffer_append(&file, member.data, member.size);
        byte_buffer_append(&file, member.data, member.size);
        temporary_directory_write_file("a.gz", file.data, file.size);
        assert_reads("a.gz", nullptr, 100, "word\nword\nword\n", 15);
        byte_buffer_free(&file);
    }
    byte_buffer_free(&member);
}

static void rejects_a_truncated_or_corrupt_file(void **state) {
    (void)state;
    byte_buffer text = generate_text(20);
    temporary_directory_write_file("plain", text.data, text.size);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const char *path = formats[i].path;
        run_program(formats[i].program, "-c plain >", path);
        byte_buffer whole = temporary_directory_read_file(path);
        for (size_t size = whole.size; size-- > 0;) {
            assert_int_equal(truncate(path, (off_t)size), 0);
            assert_rejects(path, nullptr, "truncated");
        }
        whole.data[whole.size / 2] ^= 0x10;
        temporary_directory_write_file(path, whole.data, whole.size);
        assert_rejects(path, nullptr, path);
        temporary_directory_write_file(path, text.data, text.size);
        assert_rejects(path, nullptr, path);
        byte_buffer_free(&whole);
    }
    byte_buffer_free(&text);
}

static void converts_encodings(void **state) {
    (void)state;
    temporary_directory_write_file("latin", "caf\xE9\xE9", 5);
    temporary_directory_write_file("wide", "\xFF\xFE\x3D\xD8\x00\xDE", 6);
    temporary_directory_write_file("held", "a", 1);
    for (size_t step = 1; step < 20; step++) {
        assert_reads("latin", "latin1", step, "caféé", 7);
        assert_reads("wide", "UTF-16", step, "\xF0\x9F\x98\x80", 4);
        assert_reads("held", "CP1258", step, "a", 1);
    }
    assert_rejects("latin", "ASCII", "not valid");
    assert_rejects("latin", "UTF-16", "truncated");
    assert_rejects("latin", "no-such", "unknown encoding");
}

static void detects_a_modification_during_a_read(void **state) {
    (void)state;
    temporary_directory_write_file("growing", "0123456789", 10);
    file_info file = temporary_directory_describe_file("growing");
    input_stream *input = input_stream_open(&file, 2, 10, nullptr);
    char bytes[4];
    size_t size = 0;
    assert_true(input_stream_read(input, bytes, sizeof bytes, &size));
    assert_memory_equal(bytes, "2345", 4);
    run_program("echo", "more >>", "growing");
    assert_false(input_stream_read(input, bytes, sizeof bytes, &size));
    assert_non_null(strstr(error_get_message(), "growing has changed"));
    input_stream_close(input);
}

static byte_buffer write_in_steps(output_compression compression, byte_buffer text, size_t step) {
    (void)unlink("written");
    output_stream *output = output_stream_create("written", compression);
    for (size_t offset = 0; offset < text.size; offset += step)
        assert_true(
            output_stream_write(output, text.data + offset, MIN_OF(step, text.size - offset)));
    byte_buffer commit_token = {};
    assert_true(output_stream_finish(output, &commit_token));
    output_stream_destroy(output);
    return temporary_directory_read_file("written");
}

static void writes_the_same_bytes_for_any_write_size(void **state) {
    (void)state;
    static const char *const readers[] = {"cat", "gzip -d", "zstd -d"};
    for (output_compression compression = OUTPUT_UNCOMPRESSED; compression <= OUTPUT_ZSTD;
         compression++) {
        for (uint32_t lines = 0; lines <= 40000; lines += 40000) {
            byte_buffer text = generate_text(lines);
            byte_buffer first = write_in_steps(compression, text, 1001);
            byte_buffer second = write_in_steps(compression, text, 300000);
            assert_same_serialization(&first, &second);
            run_program(readers[compression], "< written >", "back");
            byte_buffer back = temporary_directory_read_file("back");
            assert_same_serialization(&back, &text);
        }
    }
}

static void discards_unfinished_files_and_never_overwrites(void **state) {
    (void)state;
    output_stream *output = output_stream_create("unfinished", OUTPUT_GZIP);
    assert_true(output_stream_write(output, "text", 4));
    assert_null(output_stream_create("unfinished", OUTPUT_UNCOMPRESSED));
    output_stream_destroy(output);
    assert_int_not_equal(access("unfinished", F_OK), 0);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_member_of_a_compressed_file),
        cmocka_unit_test(reads_a_gzip_member_across_any_boundary),
        cmocka_unit_test(rejects_a_truncated_or_corrupt_file),
        cmocka_unit_test(converts_encodings),
        cmocka_unit_test(detects_a_modification_during_a_read),
        cmocka_unit_test(writes_the_same_bytes_for_any_write_size),
        cmocka_unit_test(discards_unfinished_files_and_never_overwrites),
    };
    return cmocka_run_group_tests(tests, temporary_directory_enter, temporary_directory_leave);
}
