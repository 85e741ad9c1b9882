/* Tests number parsing and formatting against strtod and snprintf. */
#include "text/number.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

constexpr int ITERATION_COUNT = 40000;

static uint64_t generate_random_bits() {
    return (uint64_t)mrand48() << 32 ^ (uint32_t)mrand48();
}

static const char *format_number(double value) {
    static char text[NUMBER_TEXT_SIZE + 1];
    text[number_format(value, text)] = '\0';
    return text;
}

static void assert_parses_as_strtod(const char *text) {
    double value, expected = strtod(text, nullptr);
    assert_true(number_parse(text, strlen(text), &value));
    assert_memory_equal(&value, &expected, sizeof value);
}

static int count_significant_digits(const char *text) {
    int count = 0;
    for (; *text && *text != 'e'; text++)
        count += (*text >= '1' && *text <= '9') || (*text == '0' && count > 0);
    return count;
}

static void assert_shortest(double value) {
    const char *text = format_number(value);
    assert_true(strtod(text, nullptr) == value);
    assert_parses_as_strtod(text);
    if (strpbrk(text, ".e") && count_significant_digits(text) > 1) {
        char shorter[320];
        snprintf(shorter, sizeof shorter, "%.*g", count_significant_digits(text) - 1, value);
        assert_true(strtod(shorter, nullptr) != value);
    }
}

static void formats_examples(void **state) {
    (void)state;
    const char *examples[] = {"0",     "-0",     "1700000000123456",        "0.1",
                              "-12.5", "0.0001", "9223372036854775808",     "1e-05",
                              "1e+19", "1e+23",  "0.30000000000000004",     "5e-324",
                              "inf",   "-inf",   "1.7976931348623157e+308", "nan"};
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        assert_string_equal(format_number(strtod(examples[i], nullptr)), examples[i]);

    byte_buffer text = {};
    number_append_int64(&text, INT64_MIN);
    number_append_uint64(&text, UINT64_MAX);
    assert_memory_equal(text.data, "-922337203685477580818446744073709551615", 40);
    byte_buffer_free(&text);
}

static void formats_the_shortest_round_trip_text(void **state) {
    (void)state;
    for (int exponent = -1074; exponent < 1024; exponent++)
        assert_shortest(ldexp(1, exponent));
    for (int i = 0; i < ITERATION_COUNT; i++) {
        uint64_t bits = generate_random_bits();
        double value;
        memcpy(&value, &bits, sizeof value);
        if (isfinite(value))
            assert_shortest(value);
        assert_shortest((double)(bits >> bits % 64) / 1000);
    }
}

static void parses_as_strtod(void **state) {
    (void)state;
    const char *examples[] = {"9007199254740993",
                              "9007199254740993.0000000000000001",
                              ".5",
                              "5.",
                              "2.2250738585072011e-308",
                              "1e999",
                              "-1e-999",
                              "0e999",
                              "+1E+2",
                              "1.7976931348623159e308",
                              "0.000000000000000000000000123",
                              "1e99999999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        assert_parses_as_strtod(examples[i]);
    for (int i = 0; i < ITERATION_COUNT; i++) {
        char text[64];
        int exponent = i % 2 ? (int)(lrand48() % 700) - 350 : (int)(lrand48() % 8) - 4;
        snprintf(text, sizeof text, "%lue%d", generate_random_bits() >> lrand48() % 64, exponent);
        assert_parses_as_strtod(text);
    }
}

static void rejects_malformed_text(void **state) {
    (void)state;
    const char *examples[] = {"", "-", ".", "e5", "1e", "1e+", "0x10", "nan", "inf", " 1", "1.2.3"};
    double value;
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        assert_false(number_parse(examples[i], strlen(examples[i]), &value));
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_examples),
        cmocka_unit_test(formats_the_shortest_round_trip_text),
        cmocka_unit_test(parses_as_strtod),
        cmocka_unit_test(rejects_malformed_text),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
