/* Tests how the S3 settings resolve from variables and the shared AWS files. Sends no request. */
#include "io/s3/settings.h"

#include "base/error.h"
#include "base/memory.h"

#include "temporary_directory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define KEYS "aws_access_key_id = id\naws_secret_access_key = secret\n"
#define SERVICES                                                                                   \
    "[services local]\nec2 =\n  endpoint_url = http://ec2.test\ns3 =\n  endpoint_url = "           \
    "http://services.test\n"
#define PROCESS "[default]\ncredential_process = cat output\n"

/* A configuration, and the result or a substring of the error that it must give. */
typedef struct test_case {
    const char *expected;
    const char *config;
    const char *credentials;
    const char *variables; /* NAME=value, separated by spaces */
    const char *process_output;
} test_case;

static void write_text(const char *path, const char *text) {
    temporary_directory_write_file(path, text ?: "", strlen(text ?: ""));
}

static void apply_configuration(const test_case *test) {
    const char *output_format = getenv("CMOCKA_MESSAGE_OUTPUT"); /* cmocka rereads it */
    clearenv();
    if (output_format)
        setenv("CMOCKA_MESSAGE_OUTPUT", output_format, true);
    setenv("PATH", "/usr/bin:/bin", true);
    setenv("HOME", ".", true);
    setenv("AWS_CONFIG_FILE", "~/config", true);
    setenv("AWS_SHARED_CREDENTIALS_FILE", "credentials", true);
    char *variables = memory_format("%s", test->variables ?: "");
    for (char *rest = variables; rest && *rest;) {
        const char *name = strsep(&rest, "=");
        setenv(name, strsep(&rest, " "), true);
    }
    free(variables);
    write_text("config", test->config);
    write_text("credentials", test->credentials);
    write_text("output", test->process_output);
}

/* Returns the resolved settings as text, or the error message. */
static char *resolve_settings(const test_case *test) {
    apply_configuration(test);
    s3_settings settings;
    s3_credentials keys = {};
    char *text =
        s3_settings_read(&settings) && s3_credentials_get(&settings.credential_provider, &keys)
            ? memory_format("endpoint=%s region=%s keys=%s,%s,%s ca=%s attempts=%u.",
                            settings.endpoint ?: "AWS", settings.region, keys.access_key ?: "",
                            keys.secret_key ?: "", keys.session_token ?: "",
                            settings.ca_bundle ?: "", settings.max_attempts)
            : memory_format("%s", error_get_message());
    s3_credentials_free(&keys);
    s3_settings_free(&settings);
    return text;
}

/* `cases` ends with a zeroed entry. */
static void assert_cases(const test_case *cases) {
    for (; cases->expected; cases++) {
        char *actual = resolve_settings(cases);
        if (!strstr(actual, cases->expected))
            fail_msg("expected \"%s\" in \"%s\"", cases->expected, actual);
        free(actual);
    }
}

static void resolves_the_endpoint_in_order_of_precedence(void **state) {
    (void)state;
    const char *config =
        "[default]\n" KEYS "endpoint_url = http://profile.test\nservices = local\n" SERVICES;
    assert_cases((test_case[]){
        {"endpoint=http://s3.test ", config,
         .variables = "AWS_ENDPOINT_URL=http://all.test AWS_ENDPOINT_URL_S3=http://s3.test/"},
        {"endpoint=http://all.test ", config, .variables = "AWS_ENDPOINT_URL=http://all.test"},
        {"endpoint=http://services.test ", .config = config},
        {"endpoint=AWS ", config, .variables = "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=true"},
        {"endpoint=AWS ", .config = "[default]\n" KEYS SERVICES},
        {"endpoint=http://b.test ",
         .config = "[default]\n" KEYS "endpoint_url=http://b.test\nservices=x\n"
                   "[services x]\nec2 =\n  endpoint_url = http://ec2.test\n"},
        {"endpoint=http://b.test ", .credentials = "[default]\n" KEYS "endpoint_url=http://b.test"},
        {},
    });
}

static void parses_sections_comments_and_indentation(void **state) {
    (void)state;
    assert_cases((test_case[]){
        {"endpoint=http://a.test ",
         .config = "[profile default]\n" KEYS "endpoint_url=http://a.test"},
        {"region=a ", .config = "[profile default]\n" KEYS "region=a\n[default]\nregion=b\n"},
        {"region=c ",
         "[ profile \t work ] ; note\r\n" KEYS "region = b\r\n[profile work2]\nregion=d\n"
         "[profile work]\n  # note\n  output = json\n  Region = c # note\n",
         .variables = "AWS_PROFILE=work"},
        {"region=us-east-1 ", "[default]\nregion=a\n", "[work]\n" KEYS,
         .variables = "AWS_PROFILE=work"},
        {"region=us-east-1 ", .config = "[default]\n" KEYS "s3 =\n  region = nested\n"},
        {"region=b ", "[default]\nregion=a\n", .credentials = "[default]\n" KEYS "region=b\n"},
        {"ca=/a#b.pem attempts=3.",
         .config = "[default]\n" KEYS "ca_bundle=/a#b.pem\nmax_attempts=3"},
        {"region=a ", .config = "[profile other]\nnote = a\n  b\n[default]\n" KEYS "region=a"},
        {"ca=b ", "[default]\n" KEYS "ca_bundle=a", .variables = "AWS_CA_BUNDLE=b"},
        {},
    });
}

static void rejects_what_would_silently_select_another_endpoint(void **state) {
    (void)state;
    assert_cases((test_case[]){
        {"AWS_PROFILE is wrok, but", "[profile work]\n",
         .variables = "AWS_PROFILE=wrok AWS_ACCESS_KEY_ID=id AWS_SECRET_ACCESS_KEY=secret"},
        {"no [profile work] in ./config", "[work]\n" KEYS, .variables = "AWS_PROFILE=work"},
        {"has no [services lcoal]", .config = "[default]\n" KEYS "services = lcoal\n" SERVICES},
        {"[services] needs a name", .config = "[services]\ns3 =\n  endpoint_url = http://a.test"},
        {"indented under `s3 =`",
         .config = "[default]\nservices = x\n[services x]\ns3 =\nendpoint_url = http://a.test"},
        {"is not supported; move it", .config = "[default]\ns3 =\n  endpoint_url = http://a.test"},
        {"config:1: a section header", .config = "[default\nendpoint_url = http://a.test"},
        {"config:1: expected a section", .config = "endpoint_url = http://a.test"},
        {"config:2: expected `name = value`", .config = "[default]\nendpoint_url http://a.test"},
        {"config:3: the line is indented",
         .config = "[default]\nregion=a\n endpoint_url=http://a.test"},
        {"must have the form", .config = "[default]\nendpoint_url = a.test"},
        {"cannot read .: ", .variables = "AWS_CONFIG_FILE=."},
        {"use_fips_endpoint must be true or false", .config = "[default]\nuse_fips_endpoint = on"},
        {"use_accelerate_endpoint in",
         .config = "[default]\ns3 =\n use_accelerate_endpoint = true"},
        {},
    });
}

static void selects_one_source_of_credentials(void **state) {
    (void)state;
    assert_cases((test_case[]){
        {"keys=a,b, ", "[default]\nrole_arn = x\n", "[default]\n" KEYS "aws_session_token = t\n",
         .variables = "AWS_ACCESS_KEY_ID=a AWS_SECRET_ACCESS_KEY=b"},
        {"keys=id,secret,t ", .config = "[default]\n" KEYS "aws_session_token = t\n"},
        {"keys=id,secret, ", PROCESS "aws_session_token = t\n", .credentials = "[default]\n" KEYS},
        {"keys=,, ", PROCESS, .variables = "AWS_NO_SIGN_REQUEST=yes"},
        {"have no secret access key", .credentials = "[default]\naws_access_key_id = id\n"},
        {"role_arn in profile default is not supported", "[default]\nrole_arn = x\n",
         .credentials = "[default]\n" KEYS},
        {"sso_session in profile default is not", .config = "[default]\nsso_session = x\n"},
        {"AWS_WEB_IDENTITY_TOKEN_FILE is not", .variables = "AWS_WEB_IDENTITY_TOKEN_FILE=token"},
        {"no S3 credentials", .variables = "AWS_CONFIG_FILE=missing"},
        {},
    });
}

#define OUTPUT(members)                                                                            \
    .process_output = "{\"AccessKeyId\": \"a\", \"SecretAccessKey\": \"b\", " members

static void parses_the_output_of_credential_process(void **state) {
    (void)state;
    assert_cases((test_case[]){
        {"keys=a,b,c/+ ", PROCESS,
         OUTPUT("\n\"SessionToken\" : \"c\\/\\u002B\", \"Version\":1}\n")},
        {"keys=a,b, ", PROCESS,
         OUTPUT("\"X\": {\"SessionToken\": \"}\"}, \"Version\": 1, \"SessionToken\": null}")},
        {"keys=a,b, ", PROCESS,
         OUTPUT("\"Version\": 1, \"Expiration\": \"2999-01-02T03:04:05.6+01:00\"}")},
        {"already expired", PROCESS,
         OUTPUT("\"Version\": 1, \"Expiration\": \"2001-01-02T03:04:05Z\"}")},
        {"not an RFC 3339", PROCESS, OUTPUT("\"Version\": 1, \"Expiration\": \"tomorrow\"}")},
        {"contains whitespace", PROCESS, OUTPUT("\"Version\": 1, \"SessionToken\": \"c\\nd\"}")},
        {"no JSON object", PROCESS, OUTPUT("\"Version\": 2}")},
        {"no JSON object", PROCESS, OUTPUT("\"Version\": 1, \"SessionToken\": \"c")},
        {"have no access key id", PROCESS, .process_output = "{\"Version\": 1}"},
        {"failed with exit status 3", .config = "[default]\ncredential_process = exit 3"},
        {},
    });
}

static void assert_access_key(s3_credential_provider *provider, const char *expected) {
    s3_credentials keys;
    assert_true(s3_credentials_get(provider, &keys));
    assert_string_equal(keys.access_key, expected);
    s3_credentials_free(&keys);
}

static void refreshes_credentials_before_they_expire(void **state) {
    (void)state;
    apply_configuration(
        &(test_case){.config = PROCESS,
                     OUTPUT("\"Version\": 1, \"Expiration\": \"2100-01-01T01:00:00+01:00\"}")});
    s3_settings settings;
    assert_true(s3_settings_read(&settings));
    s3_credential_provider *provider = &settings.credential_provider;
    assert_access_key(provider, "a");
    assert_int_equal(provider->refresh_time, 4102444800 - 300);
    write_text("output", "{\"Version\": 1, \"AccessKeyId\": \"new\", \"SecretAccessKey\": \"b\"}");
    assert_access_key(provider, "a");
    provider->refresh_time = time(nullptr);
    assert_access_key(provider, "new");
    s3_settings_free(&settings);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resolves_the_endpoint_in_order_of_precedence),
        cmocka_unit_test(parses_sections_comments_and_indentation),
        cmocka_unit_test(rejects_what_would_silently_select_another_endpoint),
        cmocka_unit_test(selects_one_source_of_credentials),
        cmocka_unit_test(parses_the_output_of_credential_process),
        cmocka_unit_test(refreshes_credentials_before_they_expire),
    };
    return cmocka_run_group_tests(tests, temporary_directory_enter, temporary_directory_leave);
}
