#include "text/utf8.h"

#include "base/cpu.h"

#include <string.h>

enum {
    BLOCK_SIZE = 32
};
constexpr int MAX_TRAILING_BYTES = 3;

typedef uint8_t byte_vector __attribute__((vector_size(BLOCK_SIZE)));

uint32_t utf8_character_size(const char *text, size_t available) {
    const uint8_t *bytes = (const uint8_t *)text;
    uint8_t lead = bytes[0];
    if (lead < 0x80)
        return 1;
    uint32_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || size > available)
        return 0;
    uint8_t min_second_byte = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    uint8_t max_second_byte = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    bool is_valid = bytes[1] >= min_second_byte && bytes[1] <= max_second_byte;
    for (uint32_t i = 2; i < size; i++)
        is_valid &= (bytes[i] & 0xC0) == 0x80;
    return is_valid ? size : 0;
}

/* Checks each byte of `block_count` blocks against the three bytes before it, which must be
 * readable. A character that is cut off by the end is not an error. */
CPU_CLONES static bool are_blocks_valid(const char *text, size_t block_count) {
    byte_vector errors = {};
    for (; block_count > 0; block_count--, text += BLOCK_SIZE) {
        byte_vector bytes, back1, back2, back3;
        memcpy(&bytes, text, BLOCK_SIZE);
        memcpy(&back1, text - 1, BLOCK_SIZE);
        memcpy(&back2, text - 2, BLOCK_SIZE);
        memcpy(&back3, text - 3, BLOCK_SIZE);
        auto must_continue = (back1 >= 0xC0) | (back2 >= 0xE0) | (back3 >= 0xF0);
        auto is_low = bytes <= 0x8F;
        auto is_low_half = bytes <= 0x9F;
        errors |= (byte_vector)((must_continue ^ ((bytes & 0xC0) == 0x80)) |
                                ((bytes & 0xFE) == 0xC0) | (bytes >= 0xF5) |
                                ((back1 == 0xE0) & is_low_half) | ((back1 == 0xED) & ~is_low_half) |
                                ((back1 == 0xF0) & is_low) | ((back1 == 0xF4) & ~is_low));
    }
    uint8_t any_error = 0;
    for (size_t i = 0; i < BLOCK_SIZE; i++)
        any_error |= errors[i];
    return any_error == 0;
}

/* Returns true if the characters that start before `end` are valid. */
static bool are_characters_valid(slice text, uint32_t offset, uint32_t end) {
    uint32_t size = 1;
    for (; offset < end && size > 0; offset += size)
        size = utf8_character_size(text.data + offset, text.size - offset);
    return size > 0;
}

bool utf8_is_valid(slice text) {
    if (text.size < MAX_TRAILING_BYTES + BLOCK_SIZE)
        return are_characters_valid(text, 0, text.size);
    uint32_t block_count = (text.size - MAX_TRAILING_BYTES) / BLOCK_SIZE;
    if (!are_characters_valid(text, 0, MAX_TRAILING_BYTES) ||
        !are_blocks_valid(text.data + MAX_TRAILING_BYTES, block_count))
        return false;
    uint32_t last_start = MAX_TRAILING_BYTES + block_count * BLOCK_SIZE - 1;
    while ((text.data[last_start] & 0xC0) == 0x80)
        last_start--;
    return are_characters_valid(text, last_start, text.size);
}

char *utf8_write(char *out, uint32_t code_point) {
    static const uint8_t lead_prefixes[] = {0x00, 0xC0, 0xE0, 0xF0};
    int trailing = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    *out++ = (char)(lead_prefixes[trailing] | code_point >> 6 * trailing);
    while (trailing-- > 0)
        *out++ = (char)(0x80 | (code_point >> 6 * trailing & 0x3F));
    return out;
}
