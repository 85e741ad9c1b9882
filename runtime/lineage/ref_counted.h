/* Internal interface of the reference-counted lineage objects. Private to this directory. */
#pragma once

#include "lineage/lineage.h"

/* A zeroed object of `size` bytes, with one reference. */
NODISCARD void *lineage_object_create(lineage_type type, size_t size);

/* Each function releases the members of `self`, but does not free `self`. */
void rdd_clear(rdd *self);
void shuffle_clear(shuffle *self);
void partitioner_clear(partitioner *self);

/* Queues `*stored`, if non-null, for lineage_take_garbage, and sets it to nullptr. */
void lineage_discard_blocks(block_set **stored);

uint32_t lineage_new_stage_id();
