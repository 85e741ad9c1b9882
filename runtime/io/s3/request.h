/* Sends signed S3 requests. Follows a bucket to its region, and retries after throttling, server
 * errors, connection failures and corrupted messages. Each thread has its own connections. */
#pragma once

#include "io/s3/signature.h"
#include "io/s3/url.h"
#include "io/s3/xml.h"

typedef struct s3_request {
    const char *method;
    const char *action; /* a verb, as in "cannot list s3://..." */
    const char *path;
    bool whole_bucket;
    s3_parameter query[S3_MAX_PARAMETERS];
    s3_header header;           /* an extra header, if it has a name */
    slice body;                 /* a PUT sends its Content-MD5 */
    const char *result_element; /* if set, success requires a whole document with this root */
} s3_request;

/* Zero-initialise before use. Reusable across requests. */
typedef struct s3_response {
    long status; /* 0 if no complete response arrived */
    byte_buffer body;
    s3_xml_element *document; /* the parsed result or error; nullptr if there is none */
} s3_response;

/* Succeeds on a 2xx status with the request's result_element. Call s3_response_free either way. */
NODISCARD bool s3_send_request(const s3_request *request, s3_response *response);
void s3_response_free(s3_response *response);

/* Returns a header of this thread's last response, or "". Valid until the next call or request. */
const char *s3_get_response_header(const char *name);

/* Closes the calling thread's connections. A thread that sent requests calls it before it ends. */
void s3_close_connections();

/* Sets the error for a response that violates the S3 protocol, and returns false. */
bool s3_report_invalid_response(const s3_request *request);
