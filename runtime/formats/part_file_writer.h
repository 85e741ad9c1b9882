/* The kernel that writes one output file for one task attempt, in any format. */
#pragma once

#include "base/ffi.h"
#include "io/output_stream.h"
#include "vector/kernel.h"

/* Takes ownership of the `format` kernel and of `output`, which it writes to. Finishing finishes
 * both and emits one record for the commit: copies of `name` and `path`, the commit token, and the
 * values of the one record that `format` may emit after it has finished. */
NODISCARD kernel *part_file_writer_create(kernel *format, output_stream *output, const char *name,
                                          const char *path);
