/* The kernel that writes JSON Lines. */
#include "formats/json/json.h"

#include "base/memory.h"
#include "formats/fields.h"
#include "formats/json/json_encoder.h"
#include "vector/packed_cell.h"

#include <stdlib.h>

typedef struct json_writer {
    kernel base;
    output_stream *output;
} json_writer;

static bool append_cell(byte_buffer *text, const column *values, uint32_t row) {
    if (values->type == COLUMN_STRINGS)
        return json_append_string(text, values->slices[row], JSON_EXACT);
    if (values->type == COLUMN_PACKED)
        return json_append_packed(text, values->slices[row].data, JSON_EXACT);
    json_append_number(text, values->numbers[row]);
    return true;
}

static bool append_record(byte_buffer *text, const batch *records, uint32_t row) {
    uint32_t width = batch_get_record_width(records, row);
    if (width == 1)
        return append_cell(text, &records->columns[0], row);
    for (uint32_t i = 0; i < width; i++) {
        byte_buffer_append(text, i ? "," : "[", 1);
        if (!append_cell(text, &records->columns[i], row))
            return false;
    }
    byte_buffer_append(text, "]", 1);
    return true;
}

static bool add_batch(kernel *self, uint32_t input, const batch *records) {
    (void)input;
    output_stream *output = ((json_writer *)self)->output;
    byte_buffer *text = output_stream_get_buffer(output);
    for (uint32_t row = 0; row < records->count; row++) {
        if (!append_record(text, records, row))
            return false;
        byte_buffer_append(text, "\n", 1);
    }
    return output_stream_flush(output);
}

static void destroy(kernel *self) {
    free(self);
}

kernel *json_writer_create(output_stream *output) {
    static const kernel_methods methods = {.add = add_batch, .destroy = destroy};
    json_writer *writer = NEW(json_writer);
    *writer = (json_writer){{&methods}, output};
    return &writer->base;
}
