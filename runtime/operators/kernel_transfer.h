/* Copies the output of one kernel to the input of another. */
#pragma once

#include "vector/kernel.h"

/* Adds every batch of `reader` to `target`, which must produce no output before kernel_finish. */
NODISCARD static inline bool kernel_transfer(kernel *reader, kernel *target, uint32_t input) {
    for (const batch *records; kernel_next(reader, &records);) {
        if (!records)
            return true;
        if (!kernel_add(target, input, records))
            return false;
    }
    return false;
}
