/* Fault injection points, which exist only in builds with SINTER_FAULTS.
 *
 * SINTER_FAULT=name:n fails the nth call of that point, and name:n+ every call from the nth on.
 * Calls are counted across all processes in the file that SINTER_FAULT_COUNTER names. */
#pragma once

#include "base/prelude.h"

#define FAULT_POINTS(X)                                                                            \
    X(allocate)                                                                                    \
    X(block_create)                                                                                \
    X(block_write)                                                                                 \
    X(block_open)                                                                                  \
    X(block_read)                                                                                  \
    X(input_open)                                                                                  \
    X(input_read)                                                                                  \
    X(output_create)                                                                               \
    X(output_write)                                                                                \
    X(output_sync)                                                                                 \
    X(output_rename)                                                                               \
    X(worker_spawn)

#define FAULT_ENUMERATOR(name) FAULT_##name,
typedef enum fault_point {
    FAULT_POINTS(FAULT_ENUMERATOR) FAULT_POINT_COUNT,
} fault_point;

#ifdef SINTER_FAULTS
/* Counts a call of `point`. If the call must fail, sets errno and returns true. */
bool fault_should_inject(fault_point point);
#define FAULT(name) fault_should_inject(FAULT_##name)
#else
#define FAULT(name) false
#endif
