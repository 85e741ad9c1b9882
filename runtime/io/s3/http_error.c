#include "io/s3/http_error.h"

#include <string.h>

constexpr int MAX_DETAILS_SIZE = 500;

static const char *get_error_hint(error_kind kind, const s3_response *response, bool is_signed) {
    static const char *const hints[][2] = {
        {"NoSuchBucket", "there is no such bucket; check its name and AWS_ENDPOINT_URL"},
        {"NoSuchKey", "there is no such object"},
        {"InvalidAccessKeyId", "the store does not know the access key; check AWS_ACCESS_KEY_ID"},
        {"SignatureDoesNotMatch", "the secret key is wrong; check AWS_SECRET_ACCESS_KEY"},
        {"ExpiredToken", "the session token has expired; renew AWS_SESSION_TOKEN"},
        {"InvalidToken", "the session token is wrong; check AWS_SESSION_TOKEN"},
        {"InvalidTokenId", "the session token is wrong; check AWS_SESSION_TOKEN"},
        {"RequestTimeTooSkewed", "this machine's clock is wrong; set it"},
        {"AuthorizationHeaderMalformed", "the region may be wrong; check AWS_REGION"},
        {"BadDigest", "the data was corrupted in transit on every attempt"},
    };
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        if (s3_xml_text_equals(response->document, "Code", hints[i][0]))
            return hints[i][1];
    }
    if (response->status / 100 == 3)
        return "the bucket is at another endpoint; check AWS_ENDPOINT_URL and AWS_REGION";
    if (response->status == 403)
        return is_signed ? "access is denied; check the key's permissions"
                         : "the bucket is not public; unset AWS_NO_SIGN_REQUEST";
    return kind == ERROR_IO ? "the store keeps failing; try again later"
                            : "the store rejected the request";
}

/* Appends `prefix` and `text` to `details`, unless `text` is nullptr or empty. Replaces each of
 * `secrets`, and each control character. */
static void append_redacted(byte_buffer *details, const char *prefix, const char *text,
                            const char *const *secrets, size_t secret_count) {
    if (!text || !*text)
        return;
    byte_buffer_format(details, "%s", prefix);
    while (*text) {
        size_t secret_size = 0;
        for (size_t i = 0; i < secret_count; i++) {
            if (secrets[i] && strncmp(text, secrets[i], strlen(secrets[i])) == 0)
                secret_size = MAX_OF(secret_size, strlen(secrets[i]));
        }
        if (secret_size > 0) {
            byte_buffer_format(details, "[redacted]");
            text += secret_size;
            continue;
        }
        bool is_continuation_byte = ((uint8_t)*text & 0xC0) == 0x80;
        if (details->size >= MAX_DETAILS_SIZE && !is_continuation_byte) {
            byte_buffer_format(details, "...");
            return;
        }
        byte_buffer_append(details, (uint8_t)*text < ' ' ? " " : text, 1);
        text++;
    }
}

bool s3_http_error_report(error_kind kind, const s3_request *request, const s3_response *response,
                          const s3_credentials *credentials, const char *signature) {
    const char *secrets[] = {credentials->access_key, credentials->secret_key,
                             credentials->session_token, signature};
    byte_buffer details = {};
    byte_buffer_format(&details, "HTTP %ld", response->status);
    append_redacted(&details, " ", s3_xml_get_text(response->document, "Code"), secrets,
                    COUNT_OF(secrets));
    append_redacted(&details, ": ", s3_xml_get_text(response->document, "Message"), secrets,
                    COUNT_OF(secrets));
    error_set(kind, "cannot %s %s: %s (%.*s)", request->action, request->path,
              get_error_hint(kind, response, credentials->access_key != nullptr), (int)details.size,
              details.data);
    byte_buffer_free(&details);
    return false;
}
