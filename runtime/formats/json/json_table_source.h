/* Exposes a batch of validated JSON records as a table_source that decodes each field on first
 * access. */
#pragma once

#include "formats/json/json_decoder.h"
#include "formats/json/json_scanner.h"
#include "vector/batch.h"

typedef struct json_field json_field;

/* Zero-initialise, then call json_table_source_clear before use. */
typedef struct json_table_source {
    table_source source;
    json_scanner scanner;
    uint32_t row_count;
    slice records[BATCH_ROWS];
    uint32_t member_ends[BATCH_ROWS]; /* end of each record's range in scanner.members */
    json_field *fields;               /* the fields decoded so far */
    column whole;
    json_decoder decoder;
    byte_arena arena;
    /* Child sources for object-valued fields, reused across batches. */
    struct json_table_source *first_child, *next_sibling, **next_child;
} json_table_source;

void json_table_source_clear(json_table_source *table);

/* Adds the record that `scanner` has just scanned. */
void json_table_source_add(json_table_source *table, slice record);

void json_table_source_free(json_table_source *table);
