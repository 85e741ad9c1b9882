#include "vector/long_integers.h"

#include "variant/packed_access.h"

#include <math.h>

static constexpr uint64_t MIN_15_DIGITS = 100'000'000'000'000;
static constexpr double MIN_20_DIGITS = 1e19;

static inline bool is_long_integer(double number) {
    double magnitude = fabs(number);
    if (!(magnitude >= (double)MIN_15_DIGITS && magnitude < MIN_20_DIGITS))
        return false;
    uint64_t digits = (uint64_t)magnitude;
    if ((double)digits != magnitude)
        return false;
    for (; digits >= MIN_15_DIGITS; digits /= 10)
        if (digits % 10 != 0)
            return true;
    return false;
}

bool number_is_long_integer(double number) {
    return is_long_integer(number);
}

/* A table's keys and values follow its header, so one pass over the bytes visits every depth. */
static bool packed_has_long_integer(slice value) {
    for (const char *cursor = value.data, *end = cursor + value.size; cursor < end;) {
        switch (packed_get_tag(cursor)) {
        case PACKED_NUMBER:
            if (is_long_integer(packed_get_number(cursor)))
                return true;
            cursor += PACKED_NUMBER_SIZE;
            break;
        case PACKED_NUMBER_LIST: {
            uint32_t item_count = packed_get_count(cursor);
            for (cursor += PACKED_HEADER_SIZE; item_count > 0;
                 item_count--, cursor += sizeof(double))
                if (is_long_integer(packed_load_double(cursor)))
                    return true;
            break;
        }
        case PACKED_STRING:
            cursor += PACKED_HEADER_SIZE + packed_get_count(cursor);
            break;
        case PACKED_LIST:
            cursor += PACKED_HEADER_SIZE;
            break;
        case PACKED_MAP:
        case PACKED_ROW:
            cursor += PACKED_MAP_HEADER_SIZE;
            break;
        default:
            cursor += packed_size(cursor);
        }
    }
    return false;
}

bool column_has_long_integer(const column *values, uint32_t count) {
    if (values->type == COLUMN_NUMBERS) {
        for (uint32_t row = 0; row < count; row++)
            if (is_long_integer(values->numbers[row]))
                return true;
    } else if (values->type == COLUMN_PACKED) {
        for (uint32_t row = 0; row < count; row++)
            if (packed_has_long_integer(values->slices[row]))
                return true;
    }
    return false;
}
