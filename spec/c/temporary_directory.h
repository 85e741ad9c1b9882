/* A temporary working directory for a group of tests, and whole-file I/O. */
#pragma once

#include "base/bytes.h"
#include "io/input_stream.h"

/* cmocka fixtures: `enter` creates an empty working directory, and `leave` removes it. */
int temporary_directory_enter(void **state);
int temporary_directory_leave(void **state);

#define TEMPORARY_DIRECTORY_TEST(test)                                                             \
    cmocka_unit_test_setup_teardown(test, temporary_directory_enter, temporary_directory_leave)

uint32_t temporary_directory_count_files();

void temporary_directory_write_file(const char *path, const void *bytes, size_t size);
byte_buffer temporary_directory_read_file(const char *path);

/* Returns the current size and version of the file. The result borrows `path`. */
file_info temporary_directory_describe_file(const char *path);
