/* Splits a lineage into stages, and determines which of their partitions must run.
 *
 * There is one stage per shuffle, and one result stage. Planning always starts from the blocks that
 * currently exist, so the first attempt and every recovery use the same code. */
#pragma once

#include "lineage/lineage.h"
#include "scheduler/history.h"
#include "scheduler/partition_dependencies.h"

typedef enum partition_status : uint8_t {
    PARTITION_IDLE, /* finished, or not requested */
    PARTITION_WAITING,
    PARTITION_RUNNING,
} partition_status;

/* One partition of a stage, during one run. */
typedef struct stage_partition {
    uint32_t attempt_count;
    uint32_t next; /* next partition in the partition_queue */
    partition_status status;
    uint8_t failure_count;
    uint8_t loss_count; /* times a reader found the output missing or damaged */
    bool tracks_error_context;
} stage_partition;

typedef struct partition_queue {
    uint32_t first;
    uint32_t last;
    uint32_t count;
} partition_queue;

typedef struct stage stage;

typedef struct stage_list {
    stage **items;
    size_t count;
    size_t capacity;
} stage_list;

void stage_list_add(stage_list *list, stage *item);

struct stage {
    uint32_t id;
    rdd *root;
    shuffle *output;             /* nullptr in the result stage */
    stage_partition *partitions; /* nullptr until stage_get_partitions is called */
    uint32_t running_count;      /* partitions */

    /* Set by stage_graph_plan */
    bool needed;
    uint32_t waiting_count; /* partitions */
    lineage_list nodes;     /* if any partition is waiting or running */
    stage_list parents;     /* stages whose output the waiting partitions read */
    uint32_t incomplete_parent_count;
    stage_list blocked_children; /* stages that wait for this stage */

    /* Set by the scheduler */
    stage_metrics *metrics;
    block_set **pinned;
    size_t pinned_count;
    size_t pinned_capacity;
    partition_queue *queues; /* once runnable: one for any host, then optionally one per host */
    uint32_t queue_count;
    byte_buffer plan;
    uint64_t plan_version;
};

typedef struct stage_graph {
    lineage_list ancestors;
    stage *stages; /* parents first, so the result stage is the last */
    size_t count;
    partition_dependencies dependencies;
} stage_graph;

/* Retains `target`. If `partitions` is nullptr, requests all partitions. */
void stage_graph_build(stage_graph *graph, rdd *target, const uint32_t *partitions, uint32_t count);

/* Marks as waiting every partition that is not running and whose output is needed but absent. */
void stage_graph_plan(stage_graph *graph);

void stage_graph_free(stage_graph *graph);

stage_partition *stage_get_partitions(stage *self);

static inline stage *stage_graph_result(const stage_graph *graph) {
    return &graph->stages[graph->count - 1];
}
