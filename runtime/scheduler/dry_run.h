/* Plans a run with the scheduler's planner, without running tasks or modifying stored blocks. */
#pragma once

#include "base/ffi.h"
#include "lineage/lineage.h"

typedef enum simulated_loss {
    LOSS_NONE,
    LOSS_WORKER, /* the blocks that one worker wrote are lost */
    LOSS_TARGET, /* the requested partitions are no longer cached */
} simulated_loss;

typedef struct dry_run_stage {
    uint32_t id;
    rdd *root;
    shuffle *output;      /* nullptr in the result stage */
    uint32_t *partitions; /* the partitions that would run */
    uint32_t partition_count;
    uint32_t reader_count; /* number of stages that would wait for this stage */
    double seconds;        /* previous total duration of `partitions`, or 0 */
} dry_run_stage;

typedef struct dry_run {
    rdd *target;
    dry_run_stage *stages; /* all stages, parents first */
    size_t count;
} dry_run;

/* If `partitions` is nullptr, plans all partitions. With LOSS_WORKER, the result stage includes
 * only the partitions that would recompute a cache block. */
NODISCARD dry_run *dry_run_create(rdd *target, const uint32_t *partitions, uint32_t count,
                                  simulated_loss loss, uint32_t worker);

void dry_run_destroy(dry_run *self);
