/* Builds fixed and random lineage nodes for tests. */
#include "lineage_generator.h"

#include "record_generator.h"

static lineage_list generated_nodes;

rdd *generate_node(uint32_t partitions, const dependency *dependencies, uint32_t count) {
    rdd *node = rdd_create(&(rdd){.operator_name = "sample",
                                  .call_site = "job.lua:1",
                                  .partition_count = partitions,
                                  .dependencies = (dependency *)dependencies,
                                  .dependency_count = count});
    lineage_list_add(&generated_nodes, node);
    return node;
}

rdd *generate_source(uint32_t partitions) {
    return generate_node(partitions, nullptr, 0);
}

rdd *generate_map(rdd *parent) {
    return generate_node(parent->partition_count, &(dependency){.parent = parent}, 1);
}

rdd *generate_cached_map(rdd *parent, storage_level level) {
    rdd *node = generate_map(parent);
    rdd_set_level(node, level);
    return node;
}

static dependency create_shuffle_dependency(rdd *parent, uint32_t reducers) {
    shuffle *shuffle_node = shuffle_create(&(shuffle){.source = parent, .reducer_count = reducers});
    return (dependency){.kind = DEPENDENCY_SHUFFLE, .parent = parent, .shuffle = shuffle_node};
}

rdd *generate_shuffle(rdd *parent, uint32_t reducers) {
    dependency edge = create_shuffle_dependency(parent, reducers);
    rdd *node = generate_node(reducers, &edge, 1);
    lineage_release(edge.shuffle);
    return node;
}

rdd *generate_union(rdd *first, rdd *second) {
    dependency edges[] = {
        {.kind = DEPENDENCY_RANGE, .parent = first},
        {.kind = DEPENDENCY_RANGE, .parent = second, .offset = first->partition_count},
    };
    return generate_node(first->partition_count + second->partition_count, edges, 2);
}

rdd *choose_generated_node(uint64_t *seed) {
    uint32_t first = random_below(seed, (uint32_t)generated_nodes.count);
    uint32_t second = random_below(seed, (uint32_t)generated_nodes.count);
    return (rdd *)generated_nodes.items[MAX_OF(first, second)];
}

/* A join that reads `left` narrowly, and shuffles `right`, sometimes in slices. */
static rdd *generate_random_join(uint64_t *seed, rdd *left, rdd *right) {
    uint32_t count = left->partition_count;
    dependency edges[] = {{.parent = left}, create_shuffle_dependency(right, count)};
    shuffle_slice slices[GENERATED_MAX_PARTITIONS];
    for (uint32_t p = 0; p < count; p++) {
        uint32_t first_map = random_below(seed, right->partition_count + 1);
        slices[p] = (shuffle_slice){{0, p + 1}, {first_map, right->partition_count - first_map}};
    }
    edges[1].slices = random_below(seed, 3) == 0 ? slices : nullptr;
    rdd *node = generate_node(count, edges, 2);
    lineage_release(edges[1].shuffle);
    return node;
}

static rdd *generate_random_subset(uint64_t *seed, rdd *parent) {
    uint32_t chosen[] = {random_below(seed, parent->partition_count),
                         random_below(seed, parent->partition_count)};
    dependency edge = {.kind = DEPENDENCY_SUBSET, .parent = parent, .partitions = chosen};
    return generate_node(2, &edge, 1);
}

static rdd *generate_random_operator(uint64_t *seed, rdd *a, rdd *b) {
    uint32_t a_count = a->partition_count;
    uint32_t b_count = b->partition_count;
    uint32_t choice = random_below(seed, 11);
    if (choice == 0 && a_count + b_count <= GENERATED_MAX_PARTITIONS)
        return generate_union(a, b);
    if (choice == 1 && a_count * b_count <= GENERATED_MAX_PARTITIONS) {
        dependency edges[] = {{.kind = DEPENDENCY_CARTESIAN, .parent = a, .stride = b_count},
                              {.kind = DEPENDENCY_CARTESIAN, .parent = b, .stride = 1}};
        return generate_node(a_count * b_count, edges, 2);
    }
    if (choice == 2)
        return generate_node((a_count + 1) / 2,
                             &(dependency){.kind = DEPENDENCY_COALESCE, .parent = a}, 1);
    if (choice == 3)
        return generate_node(
            a_count, (dependency[]){{.parent = a}, {.kind = DEPENDENCY_ALL, .parent = b}}, 2);
    if (choice == 4 && a_count > 0)
        return generate_random_subset(seed, a);
    if (choice == 5 || choice == 6)
        return generate_random_join(seed, a, b);
    return choice == 7 ? generate_map(a) : generate_shuffle(a, 1 + random_below(seed, 5));
}

rdd *generate_random_node(uint64_t *seed) {
    rdd *node;
    if (generated_nodes.count == 0 || random_below(seed, 8) == 0) {
        node = generate_source(random_below(seed, 20) == 0 ? 0 : 1 + random_below(seed, 8));
        node->size_hint = 100 * random_below(seed, 2);
    } else {
        rdd *first = choose_generated_node(seed);
        node = generate_random_operator(seed, first, choose_generated_node(seed));
    }
    if (random_below(seed, 4) == 0)
        rdd_set_level(node, random_below(seed, 2) ? STORAGE_MEMORY_ONLY : STORAGE_DISK_ONLY);
    return node;
}

void release_generated_nodes() {
    for (size_t i = 0; i < generated_nodes.count; i++)
        lineage_release(generated_nodes.items[i]);
    lineage_list_free(&generated_nodes);
}
