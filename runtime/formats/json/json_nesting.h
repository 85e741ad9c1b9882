/* Splits one top-level JSON array exactly. The text at an offset does not reveal its depth or
 * whether it is inside a string, so a first pass summarises each split's effect on both. A prefix
 * sum of the summaries gives the nesting at each split's start. A split owns the items that follow
 * its commas. */
#pragma once

#include "base/ffi.h"
#include "io/split_reader.h"

/* All zeros at the start and the end of a well-formed file. */
typedef struct json_nesting {
    int64_t depth;
    bool in_string;
} json_nesting;

typedef struct json_split_summary {
    int64_t depth_changes[2]; /* if the split starts outside a string, and if inside one */
    bool has_odd_quotes;
} json_split_summary;

/* Summarises the split that `input` has just opened. */
NODISCARD bool json_summarize_split(split_reader *input, json_split_summary *summary);

/* Advances `nesting` from the start of the summarised split to the start of the next. */
void json_nesting_advance(json_nesting *nesting, const json_split_summary *summary);

/* Advances `input`, which has just opened a split, past the first comma between top-level items.
 * Sets `*found` to false if the split has none. */
NODISCARD bool json_find_item(split_reader *input, json_nesting start, bool *found);
