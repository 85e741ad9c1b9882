/* Serialises stage plans. Writer and reader are the same build, so the format is raw structs, each
 * followed by the data that it points to. A serialised pointer only indicates null or non-null.
 *
 *   stage       stage_plan, action, [shuffle], node count, nodes (parents first)
 *   node        rdd, three names, plan, [partitioner], dependencies
 *   dependency  dependency, [partitions], [slices], then the parent's position or an input
 *   input       shuffle, outputs, reducer bytes
 *   shuffle     shuffle, plan, [partitioner] */
#include "scheduler/stage_plan.h"

#include "base/memory.h"
#include "scheduler/block_store.h"

#include <stdlib.h>
#include <string.h>

constexpr int ALIGNMENT = 8;

static size_t align_size(size_t size) {
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static void write_bytes(byte_buffer *bytes, const void *data, size_t size) {
    static const char padding[ALIGNMENT];
    if (size == 0)
        return;
    byte_buffer_append(bytes, data, size);
    byte_buffer_append(bytes, padding, align_size(size) - size);
}

static void write_string(byte_buffer *bytes, const char *string) {
    if (string)
        write_bytes(bytes, string, strlen(string) + 1);
}

static void write_plan(byte_buffer *bytes, const lineage_plan *plan) {
    write_bytes(bytes, plan->bytes.data, plan->bytes.size);
}

static void write_partitioner(byte_buffer *bytes, const partitioner *self) {
    if (!self)
        return;
    write_bytes(bytes, self, sizeof *self);
    write_plan(bytes, &self->plan);
}

static void write_shuffle(byte_buffer *bytes, const shuffle *self) {
    write_bytes(bytes, self, sizeof *self);
    write_plan(bytes, &self->plan);
    write_partitioner(bytes, self->partitioner);
}

static void write_shuffle_input(byte_buffer *bytes, const shuffle *input) {
    /* Readers do not need the map-side closures. */
    shuffle without_plan = *input;
    without_plan.plan = (lineage_plan){};
    write_shuffle(bytes, &without_plan);
    for (uint32_t map = 0; map < input->map_count; map++) {
        stored_block block = input->stored ? input->stored->blocks[map] : (stored_block){};
        write_bytes(bytes, &(block_location){block.id, block.host}, sizeof(block_location));
    }
    write_bytes(bytes, &(double){shuffle_record_count(input)}, sizeof(double));
}

static void write_dependency(byte_buffer *bytes, const dependency *edge, size_t partitions) {
    write_bytes(bytes, edge, sizeof *edge);
    write_bytes(bytes, edge->partitions, edge->partitions ? partitions * sizeof(uint32_t) : 0);
    write_bytes(bytes, edge->slices, edge->slices ? partitions * sizeof(shuffle_slice) : 0);
    if (edge->kind == DEPENDENCY_SHUFFLE)
        write_shuffle_input(bytes, edge->shuffle);
    else
        write_bytes(bytes, &edge->parent->position, sizeof(uint32_t));
}

static void write_node(byte_buffer *bytes, const rdd *node) {
    rdd fields = *node;
    fields.adaptation = nullptr;
    if (rdd_is_fully_cached(node)) {
        fields.plan = (lineage_plan){};
        fields.dependency_count = 0;
    }
    write_bytes(bytes, &fields, sizeof fields);
    write_string(bytes, fields.operator_name);
    write_string(bytes, fields.call_site);
    write_string(bytes, fields.name);
    write_plan(bytes, &fields.plan);
    write_partitioner(bytes, fields.partitioner);
    for (uint32_t i = 0; i < fields.dependency_count; i++)
        write_dependency(bytes, &fields.dependencies[i], fields.partition_count);
}

void stage_plan_encode(const stage_plan *plan, byte_buffer *bytes) {
    write_bytes(bytes, plan, sizeof *plan);
    write_plan(bytes, &plan->action);
    if (plan->output)
        write_shuffle(bytes, plan->output);

    lineage_list nodes = {};
    lineage_find_narrow_ancestors(plan->root, rdd_is_fully_cached, &nodes);
    write_bytes(bytes, &nodes.count, sizeof nodes.count);
    for (size_t i = 0; i < nodes.count; i++) {
        rdd *node = (rdd *)nodes.items[i];
        node->position = (uint32_t)i;
        write_node(bytes, node);
    }
    lineage_list_free(&nodes);
}

typedef struct decoder {
    char *next;
    rdd **nodes;
} decoder;

static void *read_bytes(decoder *self, size_t size) {
    char *data = self->next;
    self->next += align_size(size);
    return data;
}

static const char *read_string(decoder *self) {
    return read_bytes(self, strlen(self->next) + 1);
}

static lineage_plan read_plan(decoder *self, const lineage_plan *encoded) {
    return (lineage_plan){.bytes = {read_bytes(self, encoded->bytes.size), encoded->bytes.size}};
}

static partitioner *read_partitioner(decoder *self) {
    const partitioner *encoded = read_bytes(self, sizeof *encoded);
    lineage_plan plan = read_plan(self, &encoded->plan);
    return partitioner_create(encoded->kind, encoded->partition_count, &plan, nullptr);
}

static shuffle *read_shuffle(decoder *self) {
    shuffle *fields = read_bytes(self, sizeof *fields);
    fields->source = nullptr;
    fields->plan = read_plan(self, &fields->plan);
    if (fields->partitioner)
        fields->partitioner = read_partitioner(self);
    shuffle *copy = shuffle_create(fields);
    copy->id = fields->id;
    copy->map_count = fields->map_count;
    lineage_release(fields->partitioner);
    return copy;
}

static dependency read_dependency(decoder *self, size_t partitions) {
    dependency edge = *(dependency *)read_bytes(self, sizeof edge);
    if (edge.partitions)
        edge.partitions = read_bytes(self, partitions * sizeof(uint32_t));
    if (edge.slices)
        edge.slices = read_bytes(self, partitions * sizeof(shuffle_slice));
    if (edge.kind != DEPENDENCY_SHUFFLE) {
        edge.parent = self->nodes[*(uint32_t *)read_bytes(self, sizeof(uint32_t))];
        return edge;
    }
    edge.parent = nullptr;
    edge.shuffle = read_shuffle(self);
    size_t size = edge.shuffle->map_count * sizeof(block_location);
    edge.shuffle->outputs = memory_duplicate(read_bytes(self, size), size);
    memcpy(&edge.shuffle->record_count, read_bytes(self, sizeof(double)), sizeof(double));
    return edge;
}

static rdd *read_node(decoder *self) {
    rdd *fields = read_bytes(self, sizeof *fields);
    fields->operator_name = read_string(self);
    fields->call_site = read_string(self);
    if (fields->name)
        fields->name = read_string(self);
    fields->plan = read_plan(self, &fields->plan);
    if (fields->partitioner)
        fields->partitioner = read_partitioner(self);
    fields->dependencies = memory_allocate_zeroed(fields->dependency_count, sizeof(dependency));
    for (uint32_t i = 0; i < fields->dependency_count; i++)
        fields->dependencies[i] = read_dependency(self, fields->partition_count);

    rdd *node = rdd_create(fields);
    for (uint32_t i = 0; i < fields->dependency_count; i++)
        lineage_release(fields->dependencies[i].shuffle);
    free(fields->dependencies);
    lineage_release(fields->partitioner);
    return node;
}

stage_plan *stage_plan_decode(const char *bytes, size_t size) {
    char *writable = memory_duplicate(bytes, size);
    decoder reader = {.next = writable};
    const stage_plan *encoded = read_bytes(&reader, sizeof *encoded);
    stage_plan *plan = NEW(stage_plan);
    plan->id = encoded->id;
    lineage_plan action = read_plan(&reader, &encoded->action);
    lineage_plan_assign(&plan->action, &action);
    if (encoded->output)
        plan->output = read_shuffle(&reader);

    size_t count = *(size_t *)read_bytes(&reader, sizeof count);
    reader.nodes = memory_allocate_zeroed(count, sizeof(rdd *));
    for (size_t i = 0; i < count; i++)
        reader.nodes[i] = read_node(&reader);
    plan->node_count = (uint32_t)count;
    plan->root = lineage_retain(reader.nodes[count - 1]);
    if (plan->output)
        shuffle_set_source(plan->output, plan->root);

    for (size_t i = 0; i < count; i++)
        lineage_release(reader.nodes[i]);
    free(reader.nodes);
    free(writable);
    return plan;
}

void stage_plan_destroy(stage_plan *plan) {
    if (!plan)
        return;
    lineage_release(plan->root);
    lineage_release(plan->output);
    lineage_plan_assign(&plan->action, nullptr);
    free(plan);
}
