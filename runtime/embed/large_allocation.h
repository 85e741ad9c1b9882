/* Large blocks, each in its own memory mapping. They grow with mremap, so an array that doubles is
 * neither copied nor resident twice. */
#pragma once

#include "base/prelude.h"

/* Allocates a new block if `memory` is nullptr. Returns nullptr on failure, with the block
 * unchanged. */
NODISCARD void *large_allocation_resize(void *memory, size_t old_size, size_t new_size);

void large_allocation_free(void *memory, size_t size);
