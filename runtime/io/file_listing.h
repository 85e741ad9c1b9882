/* File metadata and directory listings, for any file system. */
#pragma once

#include "base/ffi.h"

typedef enum file_kind {
    FILE_MISSING,
    FILE_REGULAR,
    FILE_DIRECTORY,
    FILE_STREAM, /* a pipe or a device, which can be read only once */
} file_kind;

typedef struct file_entry {
    char *name; /* set only in a listing */
    file_kind kind;
    uint64_t size;
    uint64_t version;
} file_entry;

/* Zero-initialise for an empty listing. */
typedef struct file_listing {
    file_entry *entries;
    size_t count;
    size_t capacity;
} file_listing;

/* Follows symbolic links. A missing path is not an error: it yields FILE_MISSING. */
NODISCARD bool file_inspect(const char *path, file_entry *entry);

/* Fills an empty `listing` with the entries whose names start with `prefix`, sorted by name. */
NODISCARD bool file_list(const char *directory, const char *prefix, file_listing *listing);

void file_listing_free(file_listing *listing);
