/* A file is a header and a block with 32-bit times, then a header and a block with 64-bit times,
 * then a POSIX TZ string between newlines. All integers are big-endian.
 *
 *   header  "TZif", version, 15 unused bytes, the six u32 counts of tzif_header
 *   block   transition times, a u8 type index per transition, types, abbreviations, leap seconds,
 *           indicators
 *   type    i32 UTC offset, u8 daylight flag, u8 index into the abbreviations */
#include "text/datetime/tzif.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t HEADER_SIZE = 44;
constexpr size_t TYPE_SIZE = 6;

typedef struct tzif_header {
    uint64_t utc_indicator_count, standard_indicator_count, leap_second_count;
    uint64_t transition_count, type_count, abbreviations_size;
    const char *block, *block_end;
} tzif_header;

static uint64_t load_big_endian(const char *bytes, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | (uint8_t)bytes[i];
    return value;
}

/* Returns false unless the header and its whole block precede `end`. */
static bool decode_header(const char *start, const char *end, size_t time_size,
                          tzif_header *header) {
    if ((size_t)(end - start) < HEADER_SIZE || memcmp(start, "TZif", 4) != 0 || start[4] < '2')
        return false;
    *header = (tzif_header){.utc_indicator_count = load_big_endian(start + 20, 4),
                            .standard_indicator_count = load_big_endian(start + 24, 4),
                            .leap_second_count = load_big_endian(start + 28, 4),
                            .transition_count = load_big_endian(start + 32, 4),
                            .type_count = load_big_endian(start + 36, 4),
                            .abbreviations_size = load_big_endian(start + 40, 4),
                            .block = start + HEADER_SIZE};
    uint64_t size = header->transition_count * (time_size + 1) + header->type_count * TYPE_SIZE +
                    header->abbreviations_size + header->leap_second_count * (time_size + 4) +
                    header->standard_indicator_count + header->utc_indicator_count;
    if (size > (uint64_t)(end - header->block))
        return false;
    header->block_end = header->block + size;
    return true;
}

static bool decode_type(const tzif_header *header, uint8_t index, zone_offset *offset) {
    if (index >= header->type_count)
        return false;
    const char *types = header->block + 9 * header->transition_count;
    const char *type = types + index * TYPE_SIZE;
    uint8_t name_start = (uint8_t)type[5];
    if (name_start >= header->abbreviations_size)
        return false;
    offset->seconds = (int32_t)load_big_endian(type, 4);
    const char *name = types + header->type_count * TYPE_SIZE + name_start;
    size_t max_size =
        MIN_OF(header->abbreviations_size - name_start, sizeof offset->abbreviation - 1);
    memcpy(offset->abbreviation, name, strnlen(name, max_size));
    return offset->seconds >= -ZONE_MAX_OFFSET && offset->seconds <= ZONE_MAX_OFFSET;
}

static bool decode_block(const tzif_header *header, zone_history *history) {
    uint32_t count = history->transition_count = (uint32_t)header->transition_count;
    history->transitions = memory_allocate_zeroed(count + 1, sizeof *history->transitions);
    history->offsets = memory_allocate_zeroed(count + 1, sizeof *history->offsets);
    const char *type_indices = header->block + 8 * (size_t)count;
    for (size_t i = 0; i < count; i++) {
        history->transitions[i] = (int64_t)load_big_endian(header->block + 8 * i, 8);
        if ((i > 0 && history->transitions[i] <= history->transitions[i - 1]) ||
            !decode_type(header, (uint8_t)type_indices[i], &history->offsets[i + 1]))
            return false;
    }
    return decode_type(header, 0, &history->offsets[0]);
}

bool tzif_decode(slice file, zone_history *history) {
    *history = (zone_history){};
    const char *end = file.data + file.size;
    tzif_header header;
    if (!decode_header(file.data, end, 4, &header) ||
        !decode_header(header.block_end, end, 8, &header) || header.leap_second_count > 0 ||
        !decode_block(&header, history))
        return false;
    const char *footer = header.block_end;
    if (end - footer < 2 || footer[0] != '\n' || end[-1] != '\n')
        return false;
    slice rule_text = {footer + 1, (uint32_t)(end - footer - 2)};
    history->has_rule = rule_text.size > 0;
    return !history->has_rule || zone_rule_parse(rule_text, &history->rule);
}

void zone_history_free(zone_history *history) {
    free(history->transitions);
    free(history->offsets);
}
