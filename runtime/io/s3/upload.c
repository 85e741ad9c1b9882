/* Multipart uploads. A task uploads the parts, and the driver completes the upload from a commit
 * token:
 *
 *   attempt id LF upload id LF body of the completion request
 *
 * The attempt id is a random number in the object's metadata. If a completion's response is lost
 * and the retry finds no upload, the attempt id shows whether the first request succeeded. */
#include "base/error.h"
#include "base/memory.h"
#include "io/directory.h"
#include "io/s3/commit.h"
#include "io/s3/request.h"
#include "io/s3/s3_file_system.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ATTEMPT_ID_HEADER "x-amz-meta-sinter-attempt"

/* Cloudflare R2 requires every part but the last to have the same size. */
constexpr int PART_SIZE = 8 << 20;
constexpr int MAX_PARTS = 10000;

typedef struct upload {
    file_sink base;
    char *path;
    char *id;
    byte_buffer commit_token;
    byte_buffer part;
    uint32_t part_count;
    bool finished;
} upload;

static bool send_ignoring_body(const s3_request *request, bool may_be_missing) {
    s3_response response = {};
    bool sent = s3_send_request(request, &response) || (may_be_missing && response.status == 404);
    s3_response_free(&response);
    return sent;
}

static bool abort_upload(const char *path, const char *id) {
    s3_request request = {"DELETE", "abort an upload to", path, .query = {{"uploadId", id}}};
    return send_ignoring_body(&request, true);
}

static bool send_part(upload *sink) {
    if (sink->part_count == MAX_PARTS)
        return error_set(ERROR_INPUT,
                         "%s exceeds the maximum of %d parts of %d MiB; use more partitions",
                         sink->path, MAX_PARTS, PART_SIZE >> 20);
    char number[16];
    (void)snprintf(number, sizeof number, "%" PRIu32, ++sink->part_count);
    s3_request request = {
        .method = "PUT",
        .action = "write",
        .path = sink->path,
        .query = {{"partNumber", number}, {"uploadId", sink->id}},
        .body = {sink->part.data, (uint32_t)sink->part.size},
    };
    if (!send_ignoring_body(&request, false))
        return false;
    const char *etag = s3_get_response_header("ETag");
    if (!*etag || strpbrk(etag, "<&"))
        return s3_report_invalid_response(&request);
    byte_buffer_format(&sink->commit_token,
                       "<Part><PartNumber>%s</PartNumber><ETag>%s</ETag></Part>", number, etag);
    sink->part.size = 0;
    return true;
}

static bool upload_write(file_sink *self, const char *data, size_t size) {
    upload *sink = (upload *)self;
    while (size > 0) {
        size_t copy_size = MIN_OF(size, PART_SIZE - sink->part.size);
        byte_buffer_append(&sink->part, data, copy_size);
        data += copy_size;
        size -= copy_size;
        if (sink->part.size == PART_SIZE && !send_part(sink))
            return false;
    }
    return true;
}

static bool upload_finish(file_sink *self, byte_buffer *commit_token) {
    upload *sink = (upload *)self;
    if ((sink->part.size > 0 || sink->part_count == 0) && !send_part(sink))
        return false;
    byte_buffer_append(commit_token, sink->commit_token.data, sink->commit_token.size);
    byte_buffer_format(commit_token, "</CompleteMultipartUpload>");
    sink->finished = true;
    return true;
}

static void upload_destroy(file_sink *self) {
    upload *sink = (upload *)self;
    if (!sink->finished) {
        saved_error cause = error_save();
        (void)abort_upload(sink->path, sink->id); /* the driver retries when the save ends */
        error_restore(cause);
    }
    free(sink->path);
    free(sink->id);
    byte_buffer_free(&sink->commit_token);
    byte_buffer_free(&sink->part);
    free(sink);
}

/* Returns the upload's id. */
static char *begin_upload(const char *path, uint64_t attempt_id) {
    char attempt_text[32];
    (void)snprintf(attempt_text, sizeof attempt_text, "%" PRIx64, attempt_id);
    s3_request request = {
        .method = "POST",
        .action = "write",
        .path = path,
        .query = {{"uploads", ""}},
        .header = {ATTEMPT_ID_HEADER, attempt_text},
        .result_element = "InitiateMultipartUploadResult",
    };
    s3_response response = {};
    bool succeeded = s3_send_request(&request, &response);
    const char *text = succeeded ? s3_xml_get_text(response.document, "UploadId") : nullptr;
    char *id = text ? memory_format("%s", text) : nullptr;
    if (succeeded && !id)
        s3_report_invalid_response(&request);
    s3_response_free(&response);
    return id;
}

file_sink *s3_upload_create(const char *path) {
    uint64_t attempt_id = directory_generate_unique_id();
    char *id = begin_upload(path, attempt_id);
    if (!id)
        return nullptr;
    upload *sink = NEW(upload);
    sink->base = (file_sink){upload_write, upload_finish, upload_destroy};
    sink->path = memory_format("%s", path);
    sink->id = id;
    byte_buffer_format(&sink->commit_token, "%" PRIx64 "\n%s\n<CompleteMultipartUpload>",
                       attempt_id, id);
    return &sink->base;
}

static bool has_attempt_id(const char *path, const char *attempt_id) {
    saved_error cause = error_save();
    s3_request request = {.method = "HEAD", .action = "read", .path = path};
    bool matches = send_ignoring_body(&request, false) &&
                   strcmp(s3_get_response_header(ATTEMPT_ID_HEADER), attempt_id) == 0;
    error_restore(cause);
    return matches;
}

bool s3_commit_upload(const char *path, const char *commit_token) {
    char *copy = memory_format("%s", commit_token);
    char *body = copy;
    const char *attempt_id = strsep(&body, "\n");
    const char *id = strsep(&body, "\n");
    s3_request request = {
        .method = "POST",
        .action = "commit",
        .path = path,
        .query = {{"uploadId", id}},
        .body = {body, (uint32_t)strlen(body)},
        .result_element = "CompleteMultipartUploadResult",
    };
    bool committed = send_ignoring_body(&request, false) || has_attempt_id(path, attempt_id);
    free(copy);
    return committed;
}

bool s3_abort_uploads(const char *path) {
    const char *key = s3_get_key(path);
    s3_request request = {
        .method = "GET",
        .action = "list the uploads to",
        .path = path,
        .whole_bucket = true,
        .query = {{"encoding-type", "url"}, {"prefix", key}, {"uploads", ""}},
        .result_element = "ListMultipartUploadsResult",
    };
    s3_response response = {};
    bool aborted = s3_send_request(&request, &response);
    const s3_xml_element *item = aborted ? response.document->first_child : nullptr;
    for (; aborted && item; item = item->next_sibling) {
        if (!s3_xml_has_name(item, "Upload"))
            continue;
        /* Uploads to longer keys with this prefix are listed too, but their ids are unknown under
         * `path`, so they are not aborted. */
        const char *id = s3_xml_get_text(item, "UploadId");
        aborted = id ? abort_upload(path, id) : s3_report_invalid_response(&request);
    }
    s3_response_free(&response);
    return aborted;
}

bool s3_put(const char *path, const char *data, uint32_t size) {
    s3_request request = {"PUT", "write", path, .body = {data, size}};
    return send_ignoring_body(&request, false) &&
           (*s3_get_response_header("ETag") || s3_report_invalid_response(&request));
}

bool s3_delete(const char *path) {
    return send_ignoring_body(&(s3_request){.method = "DELETE", .action = "delete", .path = path},
                              true);
}
