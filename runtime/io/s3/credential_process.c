#include "io/s3/credential_process.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

constexpr int MAX_OUTPUT_SIZE = 64 << 10;

#define JSON_WHITESPACE " \t\r\n"

/* Appends the contents of the JSON string at `text` to `value`, and returns the string's end, or
 * nullptr. Credentials are visible ASCII, so an escape for any other character yields a space. */
static const char *read_string(const char *text, byte_buffer *value) {
    for (text++; *text && *text != '"'; text++) {
        char character = *text;
        if (*text == '\\' && text[1] == 'u' && strspn(text + 2, "0123456789ABCDEFabcdef") >= 4) {
            long code = strtol((char[]){text[2], text[3], text[4], text[5], '\0'}, nullptr, 16);
            character = (char)(code > ' ' && code <= '~' ? code : ' ');
            text += 5;
        } else if (*text == '\\' && text[1]) {
            text++;
            character = (char)(strchr("\"\\/", *text) ? *text : ' ');
        }
        byte_buffer_append(value, &character, 1);
    }
    return *text ? text + 1 : nullptr;
}

/* Reads the string, literal or punctuation character at `text` into `token`, zero-terminated.
 * Returns the start of the next token, or nullptr. */
static const char *read_token(const char *text, byte_buffer *token) {
    token->size = 0;
    if (*text == '"') {
        text = read_string(text, token);
    } else {
        size_t size = MAX_OF(strcspn(text, "{}[],:\"" JSON_WHITESPACE), 1);
        byte_buffer_append(token, text, size);
        text += size;
    }
    byte_buffer_append(token, "", 1);
    return text ? text + strspn(text, JSON_WHITESPACE) : nullptr;
}

/* Returns a copy of the top-level member `name` of the JSON object `text`. Returns nullptr if the
 * member is missing, null or empty, or if the object is incomplete. */
static char *get_member(const char *text, const char *name) {
    text += strspn(text, JSON_WHITESPACE);
    byte_buffer token = {};
    char *value = nullptr;
    int depth = 0;
    bool is_value_next = false;
    while (text && *text && (depth > 0 || *text == '{')) {
        char first = *text;
        depth += (first == '{' || first == '[') - (first == '}' || first == ']');
        text = read_token(text, &token);
        if (is_value_next && !value && first != 'n' && *token.data)
            value = memory_format("%s", token.data);
        is_value_next = text && *text == ':' && depth == 1 && strcmp(token.data, name) == 0;
        if (is_value_next)
            text = read_token(text, &token);
    }
    byte_buffer_free(&token);
    if (text && !*text && depth == 0)
        return value;
    free(value);
    return nullptr;
}

/* Parses an RFC 3339 timestamp. Returns 0 if `text` is malformed. */
static time_t parse_timestamp(const char *text) {
    struct tm fields = {};
    text = strptime(text, "%Y-%m-%dT%H:%M:%S", &fields);
    if (text && *text == '.')
        text += 1 + strspn(text + 1, "0123456789");
    text = text ? strptime(text, "%z", &fields) : nullptr;
    long offset_seconds = fields.tm_gmtoff;
    return text && !*text ? timegm(&fields) - offset_seconds : 0;
}

static bool parse_output(const char *output, s3_credentials *credentials, time_t *expiration) {
    *credentials =
        (s3_credentials){get_member(output, "AccessKeyId"), get_member(output, "SecretAccessKey"),
                         get_member(output, "SessionToken")};
    char *version = get_member(output, "Version");
    char *timestamp = get_member(output, "Expiration");
    *expiration = timestamp ? parse_timestamp(timestamp) : 0;
    const char *error_message = nullptr;
    if (!version || strcmp(version, "1") != 0)
        error_message = "no JSON object with \"Version\": 1";
    else if (timestamp && !*expiration)
        error_message = "an Expiration that is not an RFC 3339 timestamp";
    else if (timestamp && *expiration <= time(nullptr))
        error_message = "credentials that have already expired";
    free(version);
    free(timestamp);
    return !error_message || error_set(ERROR_INPUT, "credential_process printed %s", error_message);
}

bool s3_credential_process_run(const char *command, s3_credentials *credentials,
                               time_t *expiration) {
    char *script = memory_format("exec </dev/null; %s", command); /* stdin may be the job's input */
    /* NOLINTNEXTLINE(bugprone-command-processor): the user configured `command` */
    FILE *process = popen(script, "re");
    free(script);
    if (!process)
        return error_set_from_errno("cannot start credential_process");
    char *output = memory_allocate_zeroed(MAX_OUTPUT_SIZE + 1, 1);
    (void)fread(output, 1, MAX_OUTPUT_SIZE, process);
    int status = pclose(process);
    bool succeeded =
        status == 0 ? parse_output(output, credentials, expiration)
                    : error_set(ERROR_INPUT, "credential_process failed with exit status %d",
                                WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    free(output);
    return succeeded;
}
