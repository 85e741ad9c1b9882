/* The interface that each file system implements. A path's prefix selects the file system. */
#pragma once

#include "base/bytes.h"
#include "io/file_listing.h"
#include "io/input_stream.h"

/* The first member of each kind of input stream. */
struct input_stream {
    bool (*read)(input_stream *self, char *destination, size_t capacity,
                 size_t *size); /* see input_stream_read */
    void (*close)(input_stream *self);
};

/* The first member of each file system's output file. See output_stream.h for the methods. */
typedef struct file_sink file_sink;
struct file_sink {
    bool (*write)(file_sink *self, const char *data, size_t size);
    bool (*finish)(file_sink *self, byte_buffer *commit_token);
    void (*destroy)(file_sink *self);
};

typedef struct file_system {
    bool (*inspect)(const char *path, file_entry *entry);
    bool (*list)(const char *directory, const char *prefix, file_listing *listing);
    input_stream *(*open)(const file_info *file, uint64_t start, uint64_t expected_end);
    file_sink *(*create)(const char *path);
} file_system;

extern const file_system local_file_system;

typedef struct file_system_registration {
    const char *path_prefix; /* such as "s3://" */
    const file_system *methods;
    const struct file_system_registration *next; /* set by file_system_register */
} file_system_registration;

/* Routes the paths that start with `path_prefix` to `methods`. Call it before main, from a
 * constructor. `registration` must have static storage duration. */
void file_system_register(file_system_registration *registration);

/* Returns the registered file system whose prefix matches `path`, or else the local one. */
const file_system *file_system_find(const char *path);

/* Appends copies of `entry` and `name` to `listing`. */
void file_listing_add(file_listing *listing, const char *name, const file_entry *entry);

/* Sets the error for a file that no longer matches its file_info, and returns false. */
bool file_report_change(const char *path);
