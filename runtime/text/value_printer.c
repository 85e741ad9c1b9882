#include "text/value_printer.h"

#include "text/digits.h"
#include "text/number.h"
#include "text/utf8.h"
#include "variant/packed_access.h"

constexpr size_t MAX_STRING_SIZE = 200;
constexpr uint32_t MAX_ITEMS = 60;
constexpr uint32_t MAX_DEPTH = 6;
constexpr size_t MAX_DESCRIPTION_SIZE = 100;

static void append_text(byte_buffer *out, const char *text) {
    byte_buffer_append(out, text, strlen(text));
}

static bool is_full(const value_printer *self) {
    return self->max_size > 0 && self->out->size >= self->max_size;
}

/* Matches the C0 controls, DEL, and the UTF-8 encoding of the C1 controls. */
static bool is_control(const char *character, uint32_t size) {
    uint8_t lead = (uint8_t)character[0];
    return lead < ' ' || lead == 0x7f ||
           (size == 2 && lead == 0xc2 && (uint8_t)character[1] < 0xa0);
}

static void append_escape(byte_buffer *out, char byte) {
    if (byte == '\n' || byte == '\r' || byte == '\t')
        append_text(out, byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : "\\t");
    else
        byte_buffer_format(out, "\\%03d", (uint8_t)byte);
}

/* Appends the first character of `text`, or one byte if that is invalid. Returns the bytes read. */
static uint32_t append_character(byte_buffer *out, const char *text, size_t available,
                                 bool is_quoted) {
    uint32_t valid_size = utf8_character_size(text, available), size = MAX_OF(valid_size, 1);
    if (is_control(text, size) || (is_quoted && valid_size == 0)) {
        for (uint32_t i = 0; i < size; i++)
            append_escape(out, text[i]);
        return size;
    }
    if (is_quoted && (*text == '"' || *text == '\\'))
        append_text(out, "\\");
    byte_buffer_append(out, text, size);
    return size;
}

void value_printer_append_escaped(byte_buffer *out, const char *text, size_t size) {
    for (size_t offset = 0; offset < size;)
        offset += append_character(out, text + offset, size - offset, false);
}

void value_printer_write_string(value_printer *self, const char *text, size_t size) {
    size_t offset = 0;
    append_text(self->out, "\"");
    while (offset < MIN_OF(size, MAX_STRING_SIZE) && !is_full(self))
        offset += append_character(self->out, text + offset, size - offset, true);
    append_text(self->out, "\"");
    if (offset < size)
        byte_buffer_format(self->out, "... (%zu bytes)", size);
}

bool value_printer_begin_table(value_printer *self, bool is_empty) {
    if (is_empty || self->depth == MAX_DEPTH) {
        append_text(self->out, is_empty ? "{}" : "{ ... }");
        return false;
    }
    append_text(self->out, "{ ");
    self->depth++;
    self->needs_separator = false;
    return true;
}

void value_printer_end_table(value_printer *self) {
    append_text(self->out, " }");
    self->depth--;
    self->needs_separator = true;
}

bool value_printer_begin_item(value_printer *self) {
    if (self->needs_separator)
        append_text(self->out, ", ");
    self->needs_separator = true;
    if (self->item_count == MAX_ITEMS || is_full(self)) {
        append_text(self->out, "...");
        return false;
    }
    self->item_count++;
    return true;
}

static bool is_identifier(const char *name, size_t size) {
    for (size_t i = 0; i < size; i++) {
        bool is_letter = (unsigned)((name[i] | 0x20) - 'a') < 26 || name[i] == '_';
        if (!is_letter && !(i > 0 && digits_is_digit(name[i])))
            return false;
    }
    return size > 0;
}

bool value_printer_begin_key(value_printer *self, const char *name, size_t size) {
    if (!name || size > MAX_STRING_SIZE || !is_identifier(name, size)) {
        append_text(self->out, "[");
        return true;
    }
    byte_buffer_append(self->out, name, size);
    append_text(self->out, " = ");
    return false;
}

void value_printer_end_key(value_printer *self) {
    append_text(self->out, "] = ");
}

/* Packed values */

static void write_packed(value_printer *self, const char *value);

static void write_packed_key(value_printer *self, const char *key) {
    slice name = packed_get_tag(key) == PACKED_STRING ? packed_get_string(key) : (slice){};
    if (value_printer_begin_key(self, name.data, name.size)) {
        write_packed(self, key);
        value_printer_end_key(self);
    }
}

/* Omits empty cells and null fields, which the equivalent Lua table does not have. */
static void write_packed_entries(value_printer *self, const char *map) {
    const char *key = map + PACKED_MAP_HEADER_SIZE, *value = packed_get_map_values(map);
    for (uint32_t i = 0; i < packed_get_count(map); i++) {
        if (packed_get_tag(value) != PACKED_NIL) {
            if (!value_printer_begin_item(self))
                return;
            write_packed_key(self, key);
            write_packed(self, value);
        }
        key += packed_size(key);
        value += packed_size(value);
    }
}

static void write_packed_items(value_printer *self, const char *list) {
    const char *item = list + PACKED_HEADER_SIZE;
    for (uint32_t i = 0; i < packed_get_count(list) && value_printer_begin_item(self); i++) {
        if (packed_get_tag(list) == PACKED_NUMBER_LIST) {
            number_append(self->out, packed_load_double(item));
            item += PACKED_DOUBLE_SIZE;
        } else {
            write_packed(self, item);
            item += packed_size(item);
        }
    }
}

static void write_packed(value_printer *self, const char *value) {
    static const char *const keywords[] = {
        [PACKED_NIL] = "nil",   [PACKED_NULL] = "null",  [PACKED_FALSE] = "false",
        [PACKED_TRUE] = "true", [PACKED_ABSENT] = "nil",
    };
    packed_tag tag = packed_get_tag(value);
    switch (tag) {
    case PACKED_NUMBER:
        number_append(self->out, packed_get_number(value));
        break;
    case PACKED_INT64:
        number_append_int64(self->out, (int64_t)packed_get_integer(value));
        append_text(self->out, "LL");
        break;
    case PACKED_UINT64:
        number_append_uint64(self->out, packed_get_integer(value));
        append_text(self->out, "ULL");
        break;
    case PACKED_STRING:
    case PACKED_CONVERSION_ERROR:
        value_printer_write_string(self, packed_get_string(value).data, packed_get_count(value));
        break;
    case PACKED_NUMBER_LIST:
    case PACKED_LIST:
    case PACKED_MAP:
    case PACKED_ROW:
        if (!value_printer_begin_table(self, packed_get_count(value) == 0))
            break;
        if (tag == PACKED_MAP || tag == PACKED_ROW)
            write_packed_entries(self, value);
        else
            write_packed_items(self, value);
        value_printer_end_table(self);
        break;
    default:
        append_text(self->out, keywords[tag]);
    }
}

void packed_describe(byte_buffer *out, const char *value) {
    write_packed(&(value_printer){.out = out, .max_size = out->size + MAX_DESCRIPTION_SIZE}, value);
}

void packed_describe_string(byte_buffer *out, slice text) {
    value_printer printer = {.out = out, .max_size = out->size + MAX_DESCRIPTION_SIZE};
    value_printer_write_string(&printer, text.data, text.size);
}
