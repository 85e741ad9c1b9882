/* Reading and writing JSON records. */
#pragma once

#include "base/ffi.h"
#include "formats/json/json_nesting.h"
#include "io/output_stream.h"
#include "io/split_reader.h"
#include "vector/kernel.h"

/* Maximum text size of a record in bytes. Its packed form is then always within PACKED_MAX_SIZE. */
enum {
    JSON_MAX_RECORD_SIZE = 128 << 20
};

/* How records are delimited in a file. A JSON_VALUES file is not splittable. */
typedef enum json_framing {
    JSON_DETECT,
    JSON_LINES,  /* one record per non-blank line */
    JSON_ARRAY,  /* the items of one top-level array */
    JSON_VALUES, /* concatenated values, each on any number of lines */
} json_framing;

/* Detects the framing of the file that `input` has just opened, without consuming data. Returns
 * JSON_DETECT on a read error. */
json_framing json_detect_framing(split_reader *input);

/* Takes ownership of `input`. Batches have one COLUMN_TABLES column. `start` is the nesting at the
 * start of the first split if that is inside an array, else nullptr. */
NODISCARD kernel *json_reader_create(split_reader *input, json_framing framing,
                                     const json_nesting *start);

/* Writes one line per record, with multiple values as an array. Borrows `output`, and emits no
 * records. */
NODISCARD kernel *json_writer_create(output_stream *output);
