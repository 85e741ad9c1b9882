#include "formats/part_file_writer.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* The leading values of the result record. */
enum {
    NAME,
    PATH,
    COMMIT_TOKEN,
    STRING_COUNT
};

typedef struct part_file_writer {
    kernel base;
    kernel *format;
    output_stream *output;
    byte_buffer strings[STRING_COUNT];
    slice slices[STRING_COUNT];
    bool has_result;
    batch result;
} part_file_writer;

static bool add_batch(kernel *self, uint32_t input, const batch *records) {
    return kernel_add(((part_file_writer *)self)->format, input, records);
}

static bool finish_file(kernel *self) {
    part_file_writer *writer = (part_file_writer *)self;
    const batch *report = nullptr;
    if (!kernel_finish(writer->format) || !kernel_next(writer->format, &report) ||
        !output_stream_finish(writer->output, &writer->strings[COMMIT_TOKEN]))
        return false;
    batch *result = &writer->result;
    result->count = 1;
    for (uint32_t i = 0; i < STRING_COUNT; i++) {
        byte_buffer_reserve(&writer->strings[i], 1);
        writer->slices[i] = (slice){writer->strings[i].data, (uint32_t)writer->strings[i].size};
        result->columns[result->width++] =
            (column){.type = COLUMN_STRINGS, .slices = &writer->slices[i]};
    }
    for (uint32_t i = 0; report && i < report->width; i++)
        result->columns[result->width++] = report->columns[i];
    writer->has_result = true;
    return true;
}

static bool next_batch(kernel *self, const batch **records) {
    part_file_writer *writer = (part_file_writer *)self;
    *records = writer->has_result ? &writer->result : nullptr;
    writer->has_result = false;
    return true;
}

static void destroy(kernel *self) {
    part_file_writer *writer = (part_file_writer *)self;
    kernel_destroy(writer->format);
    output_stream_destroy(writer->output);
    for (uint32_t i = 0; i < STRING_COUNT; i++)
        byte_buffer_free(&writer->strings[i]);
    free(writer);
}

kernel *part_file_writer_create(kernel *format, output_stream *output, const char *name,
                                const char *path) {
    static const kernel_methods methods = {
        .add = add_batch,
        .finish = finish_file,
        .next = next_batch,
        .destroy = destroy,
    };
    part_file_writer *writer = NEW(part_file_writer);
    writer->base.methods = &methods;
    writer->format = format;
    writer->output = output;
    byte_buffer_append(&writer->strings[NAME], name, strlen(name));
    byte_buffer_append(&writer->strings[PATH], path, strlen(path));
    return &writer->base;
}
