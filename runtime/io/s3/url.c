#include "io/s3/url.h"

#include "base/error.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

constexpr int SCHEME_SIZE = sizeof "s3://" - 1;

slice s3_get_bucket(const char *path) {
    return (slice){path + SCHEME_SIZE, (uint32_t)strcspn(path + SCHEME_SIZE, "/")};
}

const char *s3_get_key(const char *path) {
    const char *end = strchrnul(path + SCHEME_SIZE, '/');
    return *end ? end + 1 : end;
}

static void append_encoded(byte_buffer *url, const char *text, const char *unescaped_characters) {
    static const char unreserved[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
    for (; *text; text++) {
        if (strchr(unreserved, *text) || strchr(unescaped_characters, *text))
            byte_buffer_append(url, text, 1);
        else
            byte_buffer_format(url, "%%%02X", (unsigned char)*text);
    }
}

/* A bucket name with a dot or a capital cannot match the endpoint's wildcard TLS certificate. */
static bool is_virtual_hosted(const s3_settings *settings, slice bucket) {
    if (settings->addressing_style == S3_ADDRESSING_AUTO)
        return !settings->endpoint &&
               strspn(bucket.data, "abcdefghijklmnopqrstuvwxyz0123456789-") == bucket.size;
    return settings->addressing_style == S3_ADDRESSING_VIRTUAL;
}

static void append_bucket_url(byte_buffer *url, const s3_settings *settings, const char *region,
                              slice bucket) {
    const char *endpoint = settings->endpoint ?: "https://";
    const char *host = strstr(endpoint, "//") + 2;
    bool is_virtual = is_virtual_hosted(settings, bucket);
    byte_buffer_append(url, endpoint, (size_t)(host - endpoint));
    if (is_virtual)
        byte_buffer_format(url, "%.*s.", (int)bucket.size, bucket.data);
    if (settings->endpoint)
        byte_buffer_format(url, "%s/", host);
    else
        byte_buffer_format(url, "s3%s%s.%s.amazonaws.com%s/", settings->use_fips ? "-fips" : "",
                           settings->use_dualstack ? ".dualstack" : "", region,
                           strncmp(region, "cn-", 3) == 0 ? ".cn" : "");
    if (!is_virtual)
        byte_buffer_format(url, "%.*s/", (int)bucket.size, bucket.data);
}

char *s3_url_build(const s3_settings *settings, const char *region, const char *path,
                   bool whole_bucket, const s3_parameter *query) {
    slice bucket = s3_get_bucket(path);
    if (!s3_is_plain_name(bucket.data, bucket.size)) {
        error_set(ERROR_INPUT, "%s does not start with a bucket's name, as s3://bucket/key does",
                  path);
        return nullptr;
    }
    byte_buffer url = {};
    append_bucket_url(&url, settings, region, bucket);
    append_encoded(&url, whole_bucket ? "" : s3_get_key(path), "/");
    char separator = '?';
    for (int i = 0; i < S3_MAX_PARAMETERS; i++) {
        if (!query[i].value)
            continue;
        byte_buffer_format(&url, "%c%s=", separator, query[i].name);
        append_encoded(&url, query[i].value, "");
        separator = '&';
    }
    byte_buffer_append(&url, "", 1);
    return url.data;
}

void s3_url_decode(char *text) {
    char *end = text;
    for (; *text; text++) {
        if (*text == '%' && strspn(text + 1, "0123456789ABCDEFabcdef") >= 2) {
            *end++ = (char)strtol((char[]){text[1], text[2], '\0'}, nullptr, 16);
            text += 2;
        } else {
            *end++ = (char)(*text == '+' ? ' ' : *text);
        }
    }
    *end = '\0';
}

bool s3_is_plain_name(const char *name, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (!isalnum((unsigned char)name[i]) && name[i] != '-' && name[i] != '.' && name[i] != '_')
            return false;
    }
    return size > 0 && isalnum((unsigned char)name[0]);
}

bool s3_is_visible_ascii(const char *text) {
    while (*text > ' ' && *text <= '~')
        text++;
    return !*text;
}
