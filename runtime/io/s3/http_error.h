/* Turns an S3 error response into an error message. */
#pragma once

#include "base/error.h"
#include "io/s3/request.h"

/* Sets the error from the status, <Code> and <Message> of `response`, and returns false. Redacts
 * `credentials` and `signature` (or nullptr), since a server may echo the request's headers. */
bool s3_http_error_report(error_kind kind, const s3_request *request, const s3_response *response,
                          const s3_credentials *credentials, const char *signature);
