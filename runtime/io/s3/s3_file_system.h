/* S3 as a file system. A directory is a key prefix that ends in a slash, and a file's version is a
 * hash of its ETag. An empty object with the name of a directory is a marker, and is not a file.
 * The keys under a//, whose segment is empty, are in the subdirectory of a/ that is named "/". */
#pragma once

#include "io/file_system.h"

uint64_t s3_hash_etag(const char *etag);

NODISCARD input_stream *s3_download_open(const file_info *file, uint64_t start,
                                         uint64_t expected_end);

/* Starts a multipart upload. Its commit token is for s3_commit_upload. */
NODISCARD file_sink *s3_upload_create(const char *path);
