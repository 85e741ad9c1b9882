#include "io/s3/signature.h"

#include "base/error.h"
#include "base/memory.h"
#include "io/s3/libraries.h"

#include <stdlib.h>
#include <string.h>

constexpr int MD5_SIZE = 16;
constexpr int SHA256_SIZE = 32;

static bool compute_digest(const char *algorithm, slice data, uint8_t *digest) {
    /* "-fips" permits MD5, which is only an integrity check here, on a host in FIPS mode. */
    return s3_libraries.EVP_Q_digest(nullptr, algorithm, "-fips", data.data, data.size, digest,
                                     nullptr) ||
           error_set(ERROR_INPUT, "S3 requests need %s, which OpenSSL does not provide", algorithm);
}

bool s3_signature_compute_md5(slice body, char digest[static 25]) {
    uint8_t bytes[MD5_SIZE];
    return compute_digest("MD5", body, bytes) &&
           s3_libraries.EVP_EncodeBlock((uint8_t *)digest, bytes, MD5_SIZE) > 0;
}

/* Replaces `key` with the HMAC-SHA256 of `message` under that key. */
static bool apply_hmac(byte_buffer *key, slice message) {
    uint8_t mac[SHA256_SIZE];
    if (!s3_libraries.EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, key->data, key->size,
                                (const uint8_t *)message.data, message.size, mac, sizeof mac,
                                nullptr))
        return error_set(ERROR_INPUT, "OpenSSL cannot compute HMAC-SHA256 with the S3 secret key");
    key->size = 0;
    byte_buffer_append(key, mac, sizeof mac);
    return true;
}

static void append_hex_digest(byte_buffer *text, const void *digest) {
    for (int i = 0; i < SHA256_SIZE; i++)
        byte_buffer_format(text, "%02x", ((const uint8_t *)digest)[i]);
}

static int compare_header_names(const void *a, const void *b) {
    return strcmp(((const s3_header *)a)->name, ((const s3_header *)b)->name);
}

static void append_header_names(byte_buffer *text, const s3_http_request *request) {
    for (size_t i = 0; i < request->header_count; i++)
        byte_buffer_format(text, "%s%s", i > 0 ? ";" : "", request->headers[i].name);
}

static bool hash_canonical_request(const s3_http_request *request, uint8_t *digest) {
    const char *path = strchr(strstr(request->url, "//") + 2, '/');
    const char *query = strchrnul(path, '?');
    byte_buffer text = {};
    byte_buffer_format(&text, "%s\n%.*s\n%s\n", request->method, (int)(query - path), path,
                       *query ? query + 1 : "");
    for (size_t i = 0; i < request->header_count; i++)
        byte_buffer_format(&text, "%s:%s\n", request->headers[i].name, request->headers[i].value);
    byte_buffer_format(&text, "\n");
    append_header_names(&text, request);
    byte_buffer_format(&text, "\nUNSIGNED-PAYLOAD");
    bool hashed = compute_digest("SHA256", (slice){text.data, (uint32_t)text.size}, digest);
    byte_buffer_free(&text);
    return hashed;
}

/* Derives the signing key from each component of `scope` in turn, and signs `request_digest`. */
static bool append_signature(byte_buffer *authorization, const char *secret_key, const char *scope,
                             const char *timestamp, const uint8_t *request_digest) {
    byte_buffer message = {}, key = {};
    byte_buffer_format(&message, "AWS4-HMAC-SHA256\n%s\n%s\n", timestamp, scope);
    append_hex_digest(&message, request_digest);
    byte_buffer_format(&key, "AWS4%s", secret_key);
    bool succeeded = true;
    while (succeeded && *scope) {
        uint32_t size = (uint32_t)strcspn(scope, "/");
        succeeded = apply_hmac(&key, (slice){scope, size});
        scope += size + (scope[size] == '/');
    }
    succeeded = succeeded && apply_hmac(&key, (slice){message.data, (uint32_t)message.size});
    if (succeeded)
        append_hex_digest(authorization, key.data);
    byte_buffer_free(&message);
    byte_buffer_free(&key);
    return succeeded;
}

char *s3_signature_sign_request(s3_http_request *request, const s3_credentials *credentials,
                                const char *region, const char *timestamp) {
    qsort(request->headers, request->header_count, sizeof(s3_header), compare_header_names);
    char *scope = memory_format("%.8s/%s/s3/aws4_request", timestamp, region);
    byte_buffer authorization = {};
    byte_buffer_format(&authorization,
                       "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=", credentials->access_key,
                       scope);
    append_header_names(&authorization, request);
    byte_buffer_format(&authorization, ", Signature=");
    uint8_t digest[SHA256_SIZE];
    if (hash_canonical_request(request, digest) &&
        append_signature(&authorization, credentials->secret_key, scope, timestamp, digest))
        byte_buffer_append(&authorization, "", 1);
    else
        byte_buffer_free(&authorization);
    free(scope);
    return authorization.data;
}
