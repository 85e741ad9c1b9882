/* Tests S3 URL building and XML parsing. `make test-s3` covers the code that needs a server. */
#include "io/s3/libraries.h"
#include "io/s3/url.h"
#include "io/s3/xml.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const s3_parameter no_query[S3_MAX_PARAMETERS];

static void assert_text(char *actual, const char *expected) {
    assert_non_null(actual);
    assert_string_equal(actual, expected);
    free(actual);
}

static void writes_canonical_urls(void **state) {
    (void)state;
    s3_settings settings = {.endpoint = "http://127.0.0.1:1"};
    assert_text(s3_url_build(&settings, "eu-west-1", "s3://data/a b+é/~?#%", false, no_query),
                "http://127.0.0.1:1/data/a%20b%2B%C3%A9/~%3F%23%25");
    const s3_parameter query[S3_MAX_PARAMETERS] = {
        {"a", nullptr}, {"prefix", "x/y"}, {"uploads", ""}};
    assert_text(s3_url_build(&settings, "eu-west-1", "s3://data/x/y", true, query),
                "http://127.0.0.1:1/data/?prefix=x%2Fy&uploads=");
}

static void names_amazon_hosts_by_bucket_and_region(void **state) {
    (void)state;
    s3_settings settings = {};
    assert_text(s3_url_build(&settings, "eu-west-1", "s3://data/a", false, no_query),
                "https://data.s3.eu-west-1.amazonaws.com/a");
    assert_text(s3_url_build(&settings, "eu-west-1", "s3://my.data/a", false, no_query),
                "https://s3.eu-west-1.amazonaws.com/my.data/a");
    static const char *const malformed[] = {"s3://", "s3:///a", "s3://a b/c", "s3://a:1/c"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_null(s3_url_build(&settings, "eu-west-1", malformed[i], false, no_query));
}

static void applies_the_addressing_style_and_endpoint_variants(void **state) {
    (void)state;
    s3_settings settings = {.addressing_style = S3_ADDRESSING_PATH, .use_dualstack = true};
    assert_text(s3_url_build(&settings, "cn-north-1", "s3://data/a", false, no_query),
                "https://s3.dualstack.cn-north-1.amazonaws.com.cn/data/a");
    settings = (s3_settings){.use_fips = true};
    assert_text(s3_url_build(&settings, "us-east-2", "s3://data/a", false, no_query),
                "https://data.s3-fips.us-east-2.amazonaws.com/a");
    settings = (s3_settings){"http://store.test:1/s3", .addressing_style = S3_ADDRESSING_VIRTUAL};
    assert_text(s3_url_build(&settings, "auto", "s3://data/a", false, no_query),
                "http://data.store.test:1/s3/a");
}

static void decodes_names(void **state) {
    (void)state;
    char name[] = "a+b%2B%c3%A9%zz%4";
    s3_url_decode(name);
    assert_string_equal(name, "a b+é%zz%4");
}

static s3_xml_element *parse_prefix(const char *text, size_t size) {
    assert_true(s3_libraries_load());
    return s3_xml_parse((slice){text, (uint32_t)size});
}

static void reads_xml_text(void **state) {
    (void)state;
    const char *text =
        " \n<?xml version=\"1.0\"?> <A xmlns=\"x\"><B><Key>nested</Key></B><!-- <Key> -->"
        "<Key>&#34;&#xE9;&amp;lt;<![CDATA[<]]></Key><Empty/></A>";
    s3_xml_element *root = parse_prefix(text, strlen(text));
    assert_true(s3_xml_has_name(root, "A"));
    assert_string_equal(s3_xml_get_text(root, "Key"), "\"é&lt;<");
    assert_string_equal(s3_xml_get_text(root, "Empty"), "");
    assert_null(s3_xml_get_text(root, "Absent"));
    assert_null(s3_xml_get_text(nullptr, "Key"));
    s3_xml_free(root);
    for (size_t size = 0; size < strlen(text); size++)
        assert_null(parse_prefix(text, size));
}

static void rejects_malformed_xml_and_doctypes(void **state) {
    (void)state;
    static const char *const texts[] = {"<A><B></A>", "<A>&bad;</A>", "<A/><A/>", "text",
                                        "<!DOCTYPE A [<!ENTITY b 'c'>]><A>&b;</A>"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_null(parse_prefix(texts[i], strlen(texts[i])));
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_canonical_urls),
        cmocka_unit_test(names_amazon_hosts_by_bucket_and_region),
        cmocka_unit_test(applies_the_addressing_style_and_endpoint_variants),
        cmocka_unit_test(decodes_names),
        cmocka_unit_test(reads_xml_text),
        cmocka_unit_test(rejects_malformed_xml_and_doctypes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
