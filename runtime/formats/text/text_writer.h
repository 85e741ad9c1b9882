/* The kernel that writes text files. */
#pragma once

#include "base/ffi.h"
#include "io/output_stream.h"
#include "vector/kernel.h"

/* Writes one line per record, with tabs between values. Strings are written verbatim, nil as an
 * empty string, and tables as JSON. Borrows `output`, and emits no records. */
NODISCARD kernel *text_writer_create(output_stream *output);
