#include "storage/spill.h"

#include "base/memory.h"
#include "storage/block_input.h"
#include "storage/block_scatter.h"

#include <stdlib.h>
#include <unistd.h>

struct spill {
    int descriptor;
    block_summary summary;
    uint64_t *bucket_bytes;
};

static char *configured_directory;
static uint64_t total_bytes;

void spill_set_directory(const char *directory) {
    free(configured_directory);
    configured_directory = memory_format("%s", directory);
}

static const char *get_spill_directory() {
    const char *directory = configured_directory ? configured_directory : getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

uint64_t spill_total_bytes() {
    return total_bytes;
}

kernel *spill_writer_create(uint32_t bucket_count, partition_function *partitioning,
                            size_t memory_budget) {
    return block_scatter_create(BLOCK_UNNAMED_FILE, get_spill_directory(), bucket_count,
                                partitioning, memory_budget, true);
}

spill *spill_writer_finish(kernel *writer) {
    spill *self = nullptr;
    if (kernel_finish(writer)) {
        block_output *output = block_scatter_get_output(writer);
        self = NEW(spill);
        *self = (spill){output->descriptor, output->summary, output->bucket_bytes};
        output->descriptor = -1;
        output->bucket_bytes = nullptr;
        total_bytes += self->summary.bytes;
    }
    kernel_destroy(writer);
    return self;
}

const block_summary *spill_summary(const spill *self) {
    return &self->summary;
}

void spill_destroy(spill *self) {
    if (!self)
        return;
    (void)close(self->descriptor);
    free(self->bucket_bytes);
    free(self);
}

typedef struct spill_reader {
    kernel base;
    const spill *source;
    uint32_t first_bucket;
    uint32_t end_bucket;
    block_input input;
} spill_reader;

static bool start_reading(spill_reader *self) {
    return block_input_open_descriptor(&self->input, self->source->descriptor, "a spill file") &&
           block_input_select_buckets(&self->input, self->first_bucket, self->end_bucket);
}

static bool read_next(kernel *base, const batch **records) {
    spill_reader *self = (spill_reader *)base;
    return (self->input.name || start_reading(self)) &&
           block_input_next_records(&self->input, records);
}

static void destroy_reader(kernel *base) {
    block_input_free(&((spill_reader *)base)->input);
    free(base);
}

kernel *spill_reader_create(const spill *self, uint32_t first_bucket, uint32_t end_bucket) {
    static const kernel_methods methods = {.next = read_next, .destroy = destroy_reader};
    spill_reader *reader = NEW(spill_reader);
    reader->base.methods = &methods;
    reader->source = self;
    reader->first_bucket = first_bucket;
    reader->end_bucket = end_bucket;
    return &reader->base;
}
