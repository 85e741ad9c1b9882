#include "text/byte_set.h"

void byte_set_add(byte_set *set, uint8_t byte) {
    set->has[byte] = true;
    set->rows[byte >> 7][byte & 15] |= (uint8_t)(1 << (byte >> 4 & 7));
}

void byte_set_add_all(byte_set *set, const byte_set *other) {
    for (int byte = 0; byte < 256; byte++)
        if (other->has[byte])
            byte_set_add(set, (uint8_t)byte);
}

void byte_set_invert(byte_set *set) {
    for (int byte = 0; byte < 256; byte++)
        set->has[byte] = !set->has[byte];
    for (int half = 0; half < 2; half++)
        for (int entry = 0; entry < 16; entry++)
            set->rows[half][entry] ^= 0xff;
}

bool byte_set_overlaps(const byte_set *set, const byte_set *other) {
    for (int half = 0; half < 2; half++)
        for (int entry = 0; entry < 16; entry++)
            if (set->rows[half][entry] & other->rows[half][entry])
                return true;
    return false;
}

#if CPU_X86
CPU_AVX2 const char *byte_set_skip_avx2(const byte_set *set, const char *text, const char *end,
                                        const char *readable_end) {
    for (; text < end && readable_end - text >= 32; text += 32) {
        uint32_t non_members = ~byte_set_test_32(set, text);
        if (non_members)
            return text + _tzcnt_u32(non_members);
    }
    return text;
}
#endif
