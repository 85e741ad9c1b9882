#include "io/s3/request.h"

#include "base/error.h"
#include "base/memory.h"
#include "io/s3/client.h"
#include "io/s3/http_error.h"
#include "io/s3/libraries.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr int MAX_RESPONSE_SIZE = 32 << 20;
constexpr int CONNECT_TIMEOUT_SECONDS = 10;
constexpr int STALL_TIMEOUT_SECONDS = 60;
constexpr int INITIAL_BACKOFF_MICROSECONDS = 50 * 1000;
constexpr int MAX_BACKOFF_EXPONENT = 7;
constexpr int MAX_REGION_REDIRECTS = 2;

/* One attempt at a request. */
typedef struct request_attempt {
    const s3_settings *settings;
    const s3_request *request;
    const char *content_md5; /* or nullptr */
    const char *region;
    s3_credentials credentials;
    char *url;
    char *authorization; /* nullptr for an unsigned request */
    struct curl_slist *headers;
} request_attempt;

typedef enum attempt_outcome {
    OUTCOME_SUCCESS,
    OUTCOME_FAILURE,
    OUTCOME_RETRY,
    OUTCOME_REDIRECT,
} attempt_outcome;

static thread_local CURL *curl_handle;

#define SET(option, value) s3_libraries.curl_easy_setopt(curl_handle, CURLOPT_##option, value)

static void append_header(request_attempt *attempt, s3_header header) {
    char *line = memory_format("%s: %s", header.name, header.value);
    attempt->headers = s3_libraries.curl_slist_append(attempt->headers, line);
    free(line);
}

static bool build_headers(request_attempt *attempt) {
    const s3_request *request = attempt->request;
    bool is_signed = attempt->credentials.access_key != nullptr;
    const char *authority = strstr(attempt->url, "//") + 2;
    char *host = memory_format("%.*s", (int)strcspn(authority, "/"), authority);
    char timestamp[sizeof "20260301T120000Z"];
    (void)strftime(timestamp, sizeof timestamp, "%Y%m%dT%H%M%SZ",
                   gmtime_r(&(time_t){time(nullptr)}, &(struct tm){}));
    const s3_header candidates[] = {
        {"host", host},
        {"content-md5", attempt->content_md5},
        {"x-amz-content-sha256", is_signed ? "UNSIGNED-PAYLOAD" : nullptr},
        {"x-amz-date", is_signed ? timestamp : nullptr},
        {"x-amz-security-token", attempt->credentials.session_token},
        request->header,
    };
    static_assert(COUNT_OF(candidates) <= S3_MAX_HEADERS);
    s3_http_request message = {.method = request->method, .url = attempt->url};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        if (candidates[i].value) {
            message.headers[message.header_count++] = candidates[i];
            append_header(attempt, candidates[i]);
        }
    }
    if (is_signed)
        attempt->authorization =
            s3_signature_sign_request(&message, &attempt->credentials, attempt->region, timestamp);
    if (attempt->authorization)
        append_header(attempt, (s3_header){"authorization", attempt->authorization});
    free(host);
    return !is_signed || attempt->authorization;
}

static size_t receive_body(char *data, [[maybe_unused]] size_t item_size, size_t size,
                           void *destination) {
    byte_buffer *body = destination;
    if (body->size + size > MAX_RESPONSE_SIZE)
        return 0;
    byte_buffer_append(body, data, size);
    return size;
}

static CURLcode perform_transfer(request_attempt *attempt, s3_response *response) {
    const s3_request *request = attempt->request;
    s3_libraries.curl_easy_reset(curl_handle);
    SET(URL, attempt->url);
    SET(PATH_AS_IS, 1L);
    SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    SET(USERAGENT, "sinter");
    SET(NOSIGNAL, 1L);
    SET(CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_SECONDS);
    SET(LOW_SPEED_LIMIT, 1L);
    SET(LOW_SPEED_TIME, (long)STALL_TIMEOUT_SECONDS);
    SET(BUFFERSIZE, 256L << 10);
    SET(UPLOAD_BUFFERSIZE, 256L << 10);
    SET(WRITEFUNCTION, receive_body);
    SET(WRITEDATA, &response->body);
    if (attempt->settings->ca_bundle) {
        SET(CAINFO, attempt->settings->ca_bundle);
        SET(CAPATH, (char *)nullptr); /* the bundle replaces the system's certificates */
    }
    SET(CUSTOMREQUEST, request->method);
    if (strcmp(request->method, "HEAD") == 0)
        SET(NOBODY, 1L);
    if (strcmp(request->method, "PUT") == 0 || strcmp(request->method, "POST") == 0) {
        SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        SET(POSTFIELDS, request->body.size ? request->body.data : "");
        append_header(attempt, (s3_header){"content-type", "application/octet-stream"});
    }
    SET(HTTPHEADER, attempt->headers);
    CURLcode result = s3_libraries.curl_easy_perform(curl_handle);
    if (result == CURLE_OK)
        s3_libraries.curl_easy_getinfo(curl_handle, CURLINFO_RESPONSE_CODE, &response->status);
    return result;
}

static attempt_outcome handle_transfer_error(const request_attempt *attempt, CURLcode result) {
    error_set(ERROR_IO, "cannot %s %s at %s: %s", attempt->request->action, attempt->request->path,
              attempt->settings->endpoint ?: "Amazon S3", s3_libraries.curl_easy_strerror(result));
    switch (result) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
        return OUTCOME_RETRY;
    default:
        return OUTCOME_FAILURE;
    }
}

static bool is_transient_error(const s3_response *response) {
    static const char *const codes[] = {"RequestTimeout", "BadDigest",
                                        "ConditionalRequestConflict"};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (s3_xml_text_equals(response->document, "Code", codes[i]))
            return true;
    }
    long status = response->status;
    return status / 100 == 2 || status == 408 || status == 429 || (status >= 500 && status != 501);
}

/* Records the bucket's region and returns true, if `response` redirects to another region. */
static bool follow_region_redirect(const request_attempt *attempt, const s3_response *response) {
    if (response->status / 100 != 3 && response->status != 400)
        return false;
    const char *region = s3_get_response_header("x-amz-bucket-region");
    if (!*region)
        region = s3_xml_get_text(response->document, "Region") ?: "";
    if (!s3_is_plain_name(region, strlen(region)) || strcmp(region, attempt->region) == 0)
        return false;
    s3_client_set_region(attempt->request->path, region);
    return true;
}

/* CompleteMultipartUpload sends the status 200 before its outcome is known, so the body may then
 * hold an error, or be cut off. */
static attempt_outcome handle_response(const request_attempt *attempt, s3_response *response) {
    const s3_request *request = attempt->request;
    bool has_success_status = response->status / 100 == 2;
    if (has_success_status && !request->result_element)
        return OUTCOME_SUCCESS;
    response->document = s3_xml_parse((slice){response->body.data, (uint32_t)response->body.size});
    if (has_success_status && s3_xml_has_name(response->document, request->result_element))
        return OUTCOME_SUCCESS;
    if (has_success_status && !s3_xml_has_name(response->document, "Error")) {
        s3_report_invalid_response(request);
        return response->document ? OUTCOME_FAILURE : OUTCOME_RETRY;
    }
    bool is_transient = is_transient_error(response);
    const char *authorization = attempt->authorization;
    s3_http_error_report(is_transient ? ERROR_IO : ERROR_INPUT, request, response,
                         &attempt->credentials,
                         authorization ? strchr(authorization, '\0') - S3_SIGNATURE_SIZE : nullptr);
    if (follow_region_redirect(attempt, response))
        return OUTCOME_REDIRECT;
    return is_transient ? OUTCOME_RETRY : OUTCOME_FAILURE;
}

static void reset_response(s3_response *response) {
    s3_xml_free(response->document);
    response->document = nullptr;
    response->status = 0;
    response->body.size = 0;
}

/* Sets the error for every outcome but OUTCOME_SUCCESS. */
static attempt_outcome run_attempt(const s3_settings *settings, const s3_request *request,
                                   const char *content_md5, s3_response *response) {
    reset_response(response);
    request_attempt attempt = {settings, request, content_md5,
                               .region = s3_client_get_region(request->path)};
    attempt.url = s3_url_build(settings, attempt.region, request->path, request->whole_bucket,
                               request->query);
    attempt_outcome outcome = OUTCOME_FAILURE;
    if (attempt.url && s3_client_get_credentials(&attempt.credentials) && build_headers(&attempt)) {
        CURLcode result = perform_transfer(&attempt, response);
        outcome = result == CURLE_OK ? handle_response(&attempt, response)
                                     : handle_transfer_error(&attempt, result);
    }
    s3_libraries.curl_slist_free_all(attempt.headers);
    s3_credentials_free(&attempt.credentials);
    free(attempt.authorization);
    free(attempt.url);
    return outcome;
}

/* Exponential backoff, with jitter so that throttled workers do not retry simultaneously. */
static void sleep_before_retry(uint32_t failure_count) {
    uint32_t max_delay = (uint32_t)INITIAL_BACKOFF_MICROSECONDS
                         << MIN_OF(failure_count - 1, MAX_BACKOFF_EXPONENT);
    usleep(max_delay / 2 + arc4random_uniform(max_delay / 2));
}

static bool send_with_retries(const s3_settings *settings, const s3_request *request,
                              const char *content_md5, s3_response *response) {
    for (uint32_t failure_count = 0, redirect_count = 0;;) {
        attempt_outcome outcome = run_attempt(settings, request, content_md5, response);
        if (outcome == OUTCOME_RETRY && ++failure_count < settings->max_attempts)
            sleep_before_retry(failure_count);
        else if (outcome != OUTCOME_REDIRECT || ++redirect_count > MAX_REGION_REDIRECTS)
            return outcome == OUTCOME_SUCCESS;
    }
}

bool s3_send_request(const s3_request *request, s3_response *response) {
    reset_response(response);
    const s3_settings *settings = s3_client_get_settings();
    if (!settings)
        return false;
    if (!curl_handle)
        curl_handle = s3_libraries.curl_easy_init();
    if (!curl_handle)
        return error_set(ERROR_IO, "cannot initialise libcurl");
    char content_md5[25];
    bool is_put = strcmp(request->method, "PUT") == 0;
    if (is_put && !s3_signature_compute_md5(request->body, content_md5))
        return false;

    saved_error previous_error = error_save(); /* a failed attempt must not replace it */
    bool succeeded = send_with_retries(settings, request, is_put ? content_md5 : nullptr, response);
    if (succeeded)
        error_restore(previous_error);
    else
        free(previous_error.message);
    return succeeded;
}

void s3_response_free(s3_response *response) {
    reset_response(response);
    byte_buffer_free(&response->body);
}

const char *s3_get_response_header(const char *name) {
    struct curl_header *header = nullptr;
    CURLHcode result =
        s3_libraries.curl_easy_header(curl_handle, name, 0, CURLH_HEADER, -1, &header);
    return result == CURLHE_OK ? header->value : "";
}

void s3_close_connections() {
    if (curl_handle)
        s3_libraries.curl_easy_cleanup(curl_handle);
    curl_handle = nullptr;
}

bool s3_report_invalid_response(const s3_request *request) {
    return error_set(ERROR_IO,
                     "cannot %s %s: the response is truncated, or is not a valid S3 response; "
                     "check AWS_ENDPOINT_URL",
                     request->action, request->path);
}
