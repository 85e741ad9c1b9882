#include "formats/csv/csv_cell_error.h"

#include "formats/csv/csv_number.h"
#include "text/utf8.h"
#include "text/value_printer.h"

static void append_types_option(const csv_layout *layout, uint32_t column_index,
                                const char *type_name, byte_buffer *out) {
    byte_buffer_format(out, "types = { [");
    if (layout->named)
        packed_describe_string(out, layout->columns[column_index].name);
    else
        byte_buffer_format(out, "%u", column_index + 1);
    byte_buffer_format(out, "] = \"%s\" }", type_name);
}

void csv_format_cell_error(const csv_index *index, uint32_t row, uint32_t column_index,
                           byte_buffer *out) {
    const split_reader *input = index->scanner.input;
    const csv_layout *layout = index->layout;
    const csv_column *definition = &layout->columns[column_index];
    slice text = csv_index_get_cell(index, row, column_index).text, name = definition->name;
    const char *start = csv_index_get_raw_cell(index, row, column_index).data;
    split_reader_format_location(input, input->offset + (uint64_t)(start - input->data), out);
    byte_buffer_format(out, ": column %u", column_index + 1);
    if (layout->named)
        byte_buffer_format(out, " (%.*s)", (int)name.size, name.data);

    if (!layout->dialect.is_binary && !utf8_is_valid(text)) {
        byte_buffer_format(out, " is not UTF-8 in the cell ");
        packed_describe_string(out, text);
        byte_buffer_format(out, "; name the file's encoding, as in encoding = \"windows-1252\", "
                                "or pass encoding = \"binary\" to keep the bytes");
    } else if (definition->type == CSV_UNDECIDED) {
        byte_buffer_format(out, " has no value early enough to infer its type, and this cell is ");
        packed_describe_string(out, text);
        byte_buffer_format(out, "; pass ");
        append_types_option(layout, column_index, "number", out);
        byte_buffer_format(out, " or \"string\"");
    } else {
        double number;
        char decimal = layout->dialect.decimal;
        bool is_rounded = csv_parse_any_number(text, decimal, &number) &&
                          csv_number_is_rounded_integer(text, decimal, number);
        byte_buffer_format(out, " holds numbers, but this cell is ");
        packed_describe_string(out, text);
        byte_buffer_format(out, "%s read the column as text with ",
                           is_rounded ? ", which a double would round;"
                                      : "; correct it, list it in nullValue, or");
        append_types_option(layout, column_index, "string", out);
    }
}
