/* The files that the build puts inside the executable: Lua modules as bytecode, under their module
 * names, and other assets under their paths. */
#pragma once

#include "base/ffi.h"

typedef struct embedded_file {
    const char *name;
    const char *data;
    size_t size;
} embedded_file;

/* Sorted by name. */
extern const embedded_file embedded_files[];
extern const size_t embedded_file_count;

/* Returns nullptr if no file is named `name`. */
const embedded_file *embedded_file_find(const char *name);
