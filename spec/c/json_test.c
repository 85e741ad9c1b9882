#include "base/error.h"
#include "formats/json/json_encoder.h"
#include "table_file_reader.h"
#include "temporary_directory.h"
#include "variant/packed_access.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Returns the records as compact JSON, each followed by a space, or the error message. The caller
 * frees the buffer. */
static byte_buffer read_and_encode(uint64_t split_size) {
    byte_buffer records = {}, text = {};
    if (table_file_read_json("a.json", split_size, &records)) {
        for (size_t offset = 0; offset < records.size;
             offset += packed_size(records.data + offset)) {
            assert_true(json_append_packed(&text, records.data + offset, JSON_EXACT));
            byte_buffer_append(&text, " ", 1);
        }
    } else {
        byte_buffer_format(&text, "%s", error_get_message());
    }
    byte_buffer_append(&text, "", 1);
    byte_buffer_free(&records);
    return text;
}

/* Checks the result for every split size and read size. */
static void assert_reads_as(const char *text, const char *expected) {
    temporary_directory_write_file("a.json", text, strlen(text));
    for (size_t size = 1; size <= strlen(text); size++) {
        split_reader_set_read_size(size);
        byte_buffer actual = read_and_encode(size);
        assert_string_equal(actual.data, expected);
        byte_buffer_free(&actual);
    }
    split_reader_set_read_size(0);
}

static void reads_each_framing(void **state) {
    (void)state;
    assert_reads_as("\xEF\xBB\xBF{\"a\":1}\r\n\n  12 \r\"x\"\n\t\nnull",
                    "{\"a\":1} 12 \"x\" null ");
    assert_reads_as("[1,2]\n[3]\n", "[1,2] [3] ");
    assert_reads_as(" [1, [2], {\"a\": []}, 345]\n", "1 [2] {\"a\":[]} 345 ");
    assert_reads_as("[\n  {\n\"a\"\n:\n1\n}\n,\n true ]", "{\"a\":1} true ");
    assert_reads_as("{\n \"a\": 1\n}\n{\n \"a\": 2}", "{\"a\":1} {\"a\":2} ");
    assert_reads_as("[ ]", "");
    assert_reads_as(" \n", "");
}

static void round_trips_every_value(void **state) {
    (void)state;
    assert_reads_as("{\"b\":{},\"\":[],\"\\u0061\":1,\"a\":null}",
                    "{\"\":[],\"a\":null,\"b\":{}} ");
    assert_reads_as("\"\\ud83d\\uDE00\\u00e9\\/\\b\\u0000\\\\\\\"é\"",
                    "\"😀é/\\u0008\\u0000\\\\\\\"é\" ");
    assert_reads_as(
        "[9007199254740993,-9223372036854775808,18446744073709551615,18446744073709551616]",
        "9007199254740993 -9223372036854775808 18446744073709551615 1.8446744073709552e+19 ");
    assert_reads_as("[-0,1E2,0.30000000000000004,1e18,NaN,-Infinity]",
                    "-0.0 100 0.30000000000000004 1000000000000000000.0 NaN -Infinity ");
}

static void reports_the_error_location(void **state) {
    (void)state;
    assert_reads_as("1\n{\"a\":1,}", "a.json, line 2, column 8, at \"}\": expected a key in double "
                                     "quotes; remove the trailing comma");
    assert_reads_as("1\n[1\n,2]",
                    "a.json, line 2, column 3, at the end of the line: expected a comma or ]");
    assert_reads_as("[\n1,\n2",
                    "a.json, line 3, column 2, at the end of the file: expected a comma or ]");
    assert_reads_as(
        "[\n1,]",
        "a.json, line 2, column 3, at \"]\": expected a value; remove the trailing comma");
    assert_reads_as(
        "1\n// a", "a.json, line 2, column 1, at \"// a\": expected a value; JSON has no comments");
    assert_reads_as("1\n1.e", "a.json, line 2, column 3, at \"e\": expected a digit");
}

static void assert_result_contains(const char *text, const char *message) {
    temporary_directory_write_file("a.json", text, strlen(text));
    byte_buffer actual = read_and_encode(UINT64_MAX);
    if (!strstr(actual.data, message))
        fail_msg("%s", actual.data);
    byte_buffer_free(&actual);
}

static void rejects_invalid_json(void **state) {
    (void)state;
    assert_result_contains("007", "leading zero");
    assert_result_contains("{} {}", "each holds one record");
    assert_result_contains("[\n]\n[\n]", "nothing after the array");
    assert_result_contains("\"\\ud83d\"", "half of a surrogate pair");
    assert_result_contains("\"\\x41\"", "escape is malformed");
    assert_result_contains("\"a\tb\"", "control character");
    assert_result_contains("\"caf\xE9\"", "not UTF-8");
    assert_result_contains("\"\xED\xA0\x80\"", "not UTF-8");
    assert_result_contains("\"\xC0\x80\"", "not UTF-8");
}

static void limits_depth(void **state) {
    (void)state;
    for (size_t depth = PACKED_MAX_DEPTH; depth <= PACKED_MAX_DEPTH + 1; depth++) {
        char text[2 * PACKED_MAX_DEPTH + 8] = "0\n";
        memset(text + 2, '[', depth);
        memset(text + 2 + depth, ']', depth);
        assert_result_contains(text, depth > PACKED_MAX_DEPTH ? "limit of 200 levels" : "[[]]");
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        TEMPORARY_DIRECTORY_TEST(reads_each_framing),
        TEMPORARY_DIRECTORY_TEST(round_trips_every_value),
        TEMPORARY_DIRECTORY_TEST(reports_the_error_location),
        TEMPORARY_DIRECTORY_TEST(rejects_invalid_json),
        TEMPORARY_DIRECTORY_TEST(limits_depth),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
