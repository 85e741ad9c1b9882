#include "formats/column_name.h"

#include "text/trim.h"

static uint8_t fold_case(char byte) {
    return (uint8_t)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
}

uint32_t column_name_normalize(const char *name, uint32_t size, uint8_t *output) {
    slice trimmed = trim_whitespace((slice){name, size});
    for (uint32_t i = 0; i < trimmed.size; i++)
        output[i] = fold_case(trimmed.data[i]);
    return trimmed.size;
}

bool column_name_matches(slice a, slice b) {
    a = trim_whitespace(a);
    b = trim_whitespace(b);
    bool equal = a.size == b.size;
    for (uint32_t i = 0; equal && i < a.size; i++)
        equal = fold_case(a.data[i]) == fold_case(b.data[i]);
    return equal;
}
