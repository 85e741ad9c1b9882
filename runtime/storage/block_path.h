/* The path of a block's file: in the supervisor's scratch directory, named by the block's id. */
#pragma once

#include "base/ffi.h"

/* The result is valid until the next call. */
const char *block_path(const char *directory, uint64_t block);
