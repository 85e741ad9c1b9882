/* Kernels that read text files. */
#pragma once

#include "base/ffi.h"
#include "io/split_reader.h"
#include "vector/kernel.h"

/* Emits each line that starts in the splits of `input`, without its LF, CRLF or CR. Takes ownership
 * of `input`. */
NODISCARD kernel *line_reader_create(split_reader *input);

/* Emits the path and the contents of each split's file. Copies its arguments. */
NODISCARD kernel *whole_file_reader_create(const file_split *splits, uint32_t count,
                                           const char *encoding);
