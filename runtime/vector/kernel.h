/* The interface of every C operator that consumes or produces batches: readers, writers,
 * splitters, sorters, joins. A caller uses it in this order:
 *
 *   for each batch:  kernel_add, then kernel_next until it yields nullptr
 *   at the end:      kernel_finish, then kernel_next until it yields nullptr
 *   always:          kernel_destroy
 *
 * A reader needs only kernel_next. A batch given to kernel_add stays valid until the kernel_next
 * that yields nullptr; a batch from kernel_next, until the next call on that kernel. After a
 * failure only kernel_destroy may be called. */
#pragma once

#include "base/ffi.h"
#include "vector/batch.h"

typedef struct kernel kernel;

/* All but `destroy` may be nullptr. */
typedef struct kernel_methods {
    bool (*add)(kernel *self, uint32_t input, const batch *records);
    bool (*finish)(kernel *self);
    bool (*next)(kernel *self, const batch **records);
    void (*locate)(kernel *self, uint32_t row, byte_buffer *location);
    void (*destroy)(kernel *self);
} kernel_methods;

/* The first member of each kernel's own struct. */
struct kernel {
    const kernel_methods *methods;
};

/* `input` is the 0-based input index, for a kernel with several inputs. */
NODISCARD bool kernel_add(kernel *self, uint32_t input, const batch *records);

NODISCARD bool kernel_finish(kernel *self);

/* Sets `*records` to a non-empty batch, or to nullptr if no output is available yet. */
NODISCARD bool kernel_next(kernel *self, const batch **records);

/* Appends the source location of `row` in the latest batch, such as "a.csv, line 12", if known.
 * Intended for error messages; may be slow. */
void kernel_locate(kernel *self, uint32_t row, byte_buffer *location);

/* `self` may be nullptr. */
void kernel_destroy(kernel *self);
