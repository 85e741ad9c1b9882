#include "formats/text/text_writer.h"

#include "base/memory.h"
#include "formats/json/json_encoder.h"
#include "text/number.h"
#include "vector/packed_cell.h"

#include <stdlib.h>

typedef struct text_writer {
    kernel base;
    output_stream *output;
} text_writer;

static bool append_packed(byte_buffer *text, const char *value) {
    switch (packed_get_tag(value)) {
    case PACKED_NIL:
        return true;
    case PACKED_NUMBER:
        number_append(text, packed_get_number(value));
        return true;
    case PACKED_STRING:
        byte_buffer_append(text, value + PACKED_HEADER_SIZE, packed_get_count(value));
        return true;
    default:
        return json_append_packed(text, value, JSON_LOSSY);
    }
}

static bool append_cell(byte_buffer *text, const column *values, uint32_t row) {
    if (values->type == COLUMN_NUMBERS)
        number_append(text, values->numbers[row]);
    else if (values->type == COLUMN_STRINGS)
        byte_buffer_append(text, values->slices[row].data, values->slices[row].size);
    else
        return append_packed(text, values->slices[row].data);
    return true;
}

static void append_byte(byte_buffer *text, char byte) {
    if (text->size == text->capacity)
        byte_buffer_reserve(text, 1);
    text->data[text->size++] = byte;
}

static bool append_line(byte_buffer *text, const batch *records, uint32_t row) {
    for (uint32_t index = 0; index < records->width; index++) {
        const column *values = &records->columns[index];
        if (records->ragged && packed_cell_tag(values, row) == PACKED_ABSENT)
            break;
        if (index > 0)
            append_byte(text, '\t');
        if (!append_cell(text, values, row))
            return false;
    }
    append_byte(text, '\n');
    return true;
}

static bool add_lines(kernel *self, uint32_t input, const batch *records) {
    (void)input;
    output_stream *output = ((text_writer *)self)->output;
    byte_buffer *text = output_stream_get_buffer(output);
    for (uint32_t row = 0; row < records->count; row++) {
        if (!append_line(text, records, row) || !output_stream_flush(output))
            return false;
    }
    return true;
}

static void destroy(kernel *self) {
    free(self);
}

kernel *text_writer_create(output_stream *output) {
    static const kernel_methods methods = {.add = add_lines, .destroy = destroy};
    text_writer *writer = NEW(text_writer);
    *writer = (text_writer){{&methods}, output};
    return &writer->base;
}
