/* Recognises binary file formats, so that text readers reject them. */
#pragma once

#include "base/bytes.h"

#define OBJECT_MAGIC "\x89SINTER\n"

constexpr int FILE_SIGNATURE_MAX_SIZE = 10;

/* Fails if `path` names a binary format, or if `head` starts with the signature of one. `head` is
 * the file's first `size` bytes after decompression: at least FILE_SIGNATURE_MAX_SIZE, or all. */
NODISCARD bool file_signature_check_text(const char *path, const char *head, size_t size);
