/* AWS Signature Version 4 and Content-MD5. libcurl's own signing is not used: from version 8.14 it
 * rejects CURLOPT_PATH_AS_IS, without which a key such as a/../b would address another object. */
#pragma once

#include "base/bytes.h"
#include "io/s3/credentials.h"

typedef struct s3_header {
    const char *name; /* in lower case */
    const char *value;
} s3_header;

constexpr int S3_MAX_HEADERS = 8;
constexpr int S3_SIGNATURE_SIZE = 64;

typedef struct s3_http_request {
    const char *method;
    const char *url; /* from s3_url_build */
    s3_header headers[S3_MAX_HEADERS];
    size_t header_count;
} s3_http_request;

/* Writes the base64 MD5 digest of `body` to `digest`, zero-terminated. */
NODISCARD bool s3_signature_compute_md5(slice body, char digest[static 25]);

/* Sorts the headers of `request`, and returns the Authorization value that signs them all, or
 * nullptr. `timestamp` is the x-amz-date value. The result, which the caller frees, ends with the
 * S3_SIGNATURE_SIZE digits of the signature. The payload is unsigned. */
char *s3_signature_sign_request(s3_http_request *request, const s3_credentials *credentials,
                                const char *region, const char *timestamp);
