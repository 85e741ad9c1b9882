/* Merges sorted runs, which are the buckets of a spill. Equal keys keep the order of their runs. */
#pragma once

#include "storage/spill.h"

/* The approximate memory of each run during a merge. */
constexpr int RUN_MERGER_BYTES_PER_RUN = 512 * 1024;

/* Creates a reader that merges the runs [`first_run`, `end_run`). The reader borrows `runs`. */
NODISCARD kernel *run_merger_create(const spill *runs, uint32_t first_run, uint32_t end_run,
                                    bool descending);
