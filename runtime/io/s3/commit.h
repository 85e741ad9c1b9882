/* S3 operations from which a save builds its commit protocol. */
#pragma once

#include "base/ffi.h"

/* Completes a multipart upload, given the token from output_stream_finish. */
NODISCARD bool s3_commit_upload(const char *path, const char *commit_token);

/* Aborts every upload to the path that has not been committed. */
NODISCARD bool s3_abort_uploads(const char *path);

NODISCARD bool s3_put(const char *path, const char *data, uint32_t size);

/* Succeeds if the object is missing. */
NODISCARD bool s3_delete(const char *path);
