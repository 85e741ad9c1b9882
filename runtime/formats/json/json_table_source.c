#include "formats/json/json_table_source.h"

#include "base/memory.h"
#include "formats/json/json_string.h"
#include "variant/packed_access.h"

#include "text/number.h"
#include <stdlib.h>

struct json_field {
    json_field *next;
    slice name;
    column values;
};

static const char NIL_VALUE[] = {PACKED_NIL, [BYTES_PADDING] = 0};

/* `a` and `b` must be padded. */
static inline bool is_same_key(slice a, slice b) {
    if (a.size != b.size)
        return false;
    if (a.size >= sizeof(uint64_t))
        return memcmp(a.data, b.data, a.size) == 0;
    return ((packed_load_u64(a.data) ^ packed_load_u64(b.data)) & ((1ull << 8 * a.size) - 1)) == 0;
}

/* Fills `texts` with each record's member `name`, or an empty slice if it is missing. Returns false
 * if any record is not an object. */
static bool find_members(const json_table_source *table, slice name, slice *texts) {
    const json_member *members = table->scanner.members;
    for (uint32_t row = 0, first = 0; row < table->row_count; first = table->member_ends[row++]) {
        if (table->records[row].data[0] != '{')
            return false;
        uint32_t next = table->member_ends[row];
        while (next > first && !is_same_key(members[next - 1].key, name))
            next--;
        texts[row] = next > first ? members[next - 1].value : (slice){NIL_VALUE, 0};
    }
    return true;
}

static bool all_start_with(const slice *texts, uint32_t count, char first) {
    uint32_t row = 0;
    while (row < count && texts[row].data[0] == first)
        row++;
    return row == count;
}

static bool convert_numbers(const slice *texts, uint32_t count, double *numbers) {
    for (uint32_t row = 0; row < count; row++) {
        row += number_parse_short(texts + row, count - row, '.', numbers + row);
        if (row < count && !json_to_double(texts[row], &numbers[row]))
            return false;
    }
    return true;
}

/* Decodes `texts` to a column, which may reuse `texts` as its storage. A null field is nil, unlike
 * a null record. */
static column decode_column(json_table_source *table, slice *texts, bool is_field) {
    byte_arena *arena = &table->arena;
    if (all_start_with(texts, table->row_count, '"')) {
        for (uint32_t row = 0; row < table->row_count; row++)
            texts[row] = json_read_string(&texts[row].data, arena);
        return (column){COLUMN_STRINGS, .slices = texts};
    }
    double *numbers = arena_allocate_aligned(arena, table->row_count * sizeof *numbers);
    if (convert_numbers(texts, table->row_count, numbers))
        return (column){COLUMN_NUMBERS, .numbers = numbers};
    for (uint32_t row = 0; row < table->row_count; row++)
        texts[row] = texts[row].size && !(is_field && texts[row].data[0] == 'n')
                         ? json_decode(&table->decoder, texts[row], arena)
                         : (slice){NIL_VALUE, 1};
    return (column){COLUMN_PACKED, .slices = texts};
}

/* Returns a COLUMN_TABLES column for a field whose `texts` are all validated objects. */
static column create_nested_column(json_table_source *table, const slice *texts) {
    json_table_source **slot = table->next_child;
    json_table_source *child = *slot = *slot ? *slot : NEW(json_table_source);
    table->next_child = &child->next_sibling;
    json_table_source_clear(child);
    child->scanner.multiline = table->scanner.multiline;
    for (uint32_t row = 0; row < table->row_count; row++) {
        json_scan_record(&child->scanner, texts[row].data);
        json_table_source_add(child, texts[row]);
    }
    return (column){COLUMN_TABLES, .tables = &child->source};
}

static const column *get_field(table_source *source, const char *name, uint32_t name_size) {
    json_table_source *table = (json_table_source *)source;
    slice padded = {memcpy(arena_allocate(&table->arena, name_size), name, name_size), name_size};
    for (json_field *cached = table->fields; cached; cached = cached->next)
        if (is_same_key(cached->name, padded))
            return &cached->values;

    slice *texts = arena_allocate_aligned(&table->arena, table->row_count * sizeof *texts);
    if (!find_members(table, padded, texts))
        return nullptr;
    bool is_nested = all_start_with(texts, table->row_count, '{');
    json_field *added = arena_allocate_aligned(&table->arena, sizeof *added);
    *added = (json_field){table->fields, padded,
                          is_nested ? create_nested_column(table, texts)
                                    : decode_column(table, texts, true)};
    table->fields = added;
    return &added->values;
}

static const column *get_whole_records(table_source *source) {
    json_table_source *table = (json_table_source *)source;
    if (table->whole.type == COLUMN_TABLES) {
        size_t size = table->row_count * sizeof(slice);
        slice *texts = memcpy(arena_allocate_aligned(&table->arena, size), table->records, size);
        table->whole = decode_column(table, texts, false);
    }
    return &table->whole;
}

void json_table_source_clear(json_table_source *table) {
    table->source = (table_source){get_field, get_whole_records};
    table->row_count = 0;
    table->scanner.count = 0;
    table->fields = nullptr;
    table->next_child = &table->first_child;
    table->whole.type = COLUMN_TABLES;
    arena_clear(&table->scanner.keys);
    arena_clear(&table->arena);
}

void json_table_source_add(json_table_source *table, slice record) {
    table->records[table->row_count] = record;
    table->member_ends[table->row_count++] = (uint32_t)table->scanner.count;
}

void json_table_source_free(json_table_source *table) {
    while (table->first_child) {
        json_table_source *child = table->first_child;
        table->first_child = child->next_sibling;
        json_table_source_free(child);
        free(child);
    }
    json_scanner_free(&table->scanner);
    json_decoder_free(&table->decoder);
    arena_free(&table->arena);
}
