/* Reads an object with range requests. Ranges start small, since a reader may need only a header,
 * and grow. They shrink again at `expected_end`, where a reader usually needs only the rest of one
 * record. */
#include "base/memory.h"
#include "io/s3/request.h"
#include "io/s3/s3_file_system.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int INITIAL_RANGE_SIZE = 1 << 20;
constexpr int MAX_RANGE_SIZE = 8 << 20;
constexpr int OVERRUN_RANGE_SIZE = 64 << 10;
constexpr int RANGE_GROWTH_FACTOR = 4;

typedef struct download {
    input_stream base;
    file_info file;
    uint64_t position; /* of the next range */
    uint64_t expected_end;
    uint64_t range_size;
    s3_response range;
    size_t range_offset;
} download;

static uint64_t advance_range_size(download *input) {
    uint64_t size = input->range_size;
    input->range_size = MIN_OF(size * RANGE_GROWTH_FACTOR, MAX_RANGE_SIZE);
    if (input->position < input->expected_end && input->expected_end - input->position <= size) {
        size = input->expected_end - input->position + OVERRUN_RANGE_SIZE;
        input->range_size = OVERRUN_RANGE_SIZE;
    }
    return MIN_OF(size, input->file.size - input->position);
}

static bool fetch_range(download *input) {
    uint64_t size = advance_range_size(input);
    char range[64];
    (void)snprintf(range, sizeof range, "bytes=%" PRIu64 "-%" PRIu64, input->position,
                   input->position + size - 1);
    s3_request request = {
        .method = "GET",
        .action = "read",
        .path = input->file.path,
        .header = {"range", range},
    };
    s3_response *response = &input->range;
    byte_buffer_reserve(&response->body, size - MIN_OF(size, response->body.size));
    input->range_offset = 0;
    if (!s3_send_request(&request, response)) {
        bool is_deleted_or_truncated = response->status == 404 || response->status == 416;
        return is_deleted_or_truncated && file_report_change(input->file.path);
    }
    if (s3_hash_etag(s3_get_response_header("ETag")) != input->file.version)
        return file_report_change(input->file.path);
    input->position += size;
    return response->body.size == size || s3_report_invalid_response(&request);
}

static bool download_read(input_stream *self, char *destination, size_t capacity, size_t *size) {
    download *input = (download *)self;
    const byte_buffer *body = &input->range.body;
    for (*size = 0; *size < capacity;) {
        if (input->range_offset == body->size && input->position >= input->file.size)
            break;
        if (input->range_offset == body->size && !fetch_range(input))
            return false;
        size_t copy_size = MIN_OF(capacity - *size, body->size - input->range_offset);
        memcpy(destination + *size, body->data + input->range_offset, copy_size);
        input->range_offset += copy_size;
        *size += copy_size;
    }
    return true;
}

static void download_close(input_stream *self) {
    download *input = (download *)self;
    free((char *)input->file.path);
    s3_response_free(&input->range);
    free(input);
}

input_stream *s3_download_open(const file_info *file, uint64_t start, uint64_t expected_end) {
    download *input = NEW(download);
    input->base = (input_stream){download_read, download_close};
    input->file = (file_info){memory_format("%s", file->path), file->size, file->version};
    input->position = start;
    input->expected_end = expected_end;
    input->range_size = INITIAL_RANGE_SIZE;
    return &input->base;
}
