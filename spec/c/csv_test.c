#include "base/error.h"
#include "formats/csv/csv_number.h"
#include "record_generator.h"
#include "table_file_reader.h"
#include "temporary_directory.h"
#include "text/number.h"
#include "text/utf8.h"
#include "variant/packed_access.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

constexpr int WIDTH = 3;
constexpr int MAX_CELL_SIZE = 9;

static const csv_options HEADERLESS_OPTIONS = {.separator = ',', .no_header = true};

static bool has_any(const char *text, uint32_t size, const char *bytes) {
    return strcspn(text, bytes) < size;
}

/* Appends a random cell. Quotes, separators and line ends make its content resemble rows. */
static void add_cell(uint64_t *seed, const char *alphabet, byte_buffer *text, byte_buffer *packed) {
    char cell[MAX_CELL_SIZE + 1] = {};
    uint32_t size = 1 + random_below(seed, MAX_CELL_SIZE);
    for (uint32_t i = 0; i < size; i++)
        cell[i] = alphabet[random_below(seed, (uint32_t)strlen(alphabet))];
    packed_append_string(packed, cell, size);
    bool quoted = cell[0] == '"' || has_any(cell, size, ",\r\n") || random_below(seed, 8) == 0;
    byte_buffer_append(text, "\"", quoted);
    for (uint32_t i = 0; i < size; i++) {
        byte_buffer_append(text, &cell[i], 1);
        byte_buffer_append(text, "\"", quoted && cell[i] == '"');
    }
    byte_buffer_append(text, "\"", quoted);
}

/* Writes the file "table", and returns its rows packed. */
static byte_buffer write_table(uint64_t *seed, uint32_t rows, uint64_t *size) {
    static const char *const alphabets[] = {"ab", "ab,",   "a\"",           ",\n",
                                            "\n", "\",\n", "aaaaaab\",\r\n"};
    static const char *const line_ends[] = {"\n", "\r\n", "\r", "\n\n", "\n,,\n"};
    const char *alphabet = alphabets[random_below(seed, COUNT_OF(alphabets))];
    uint32_t line_end_kind_count = 1 + random_below(seed, COUNT_OF(line_ends));
    byte_buffer text = {}, packed = {};
    byte_buffer_append(&text, "\xEF\xBB\xBF", random_below(seed, 4) ? 0 : 3);
    for (uint32_t row = 0; row < rows; row++) {
        packed_append_header(&packed, PACKED_LIST, WIDTH);
        for (uint32_t column_index = 0; column_index < WIDTH; column_index++) {
            byte_buffer_append(&text, ",", column_index > 0);
            add_cell(seed, alphabet, &text, &packed);
        }
        if (row + 1 < rows || random_below(seed, 2))
            byte_buffer_format(&text, "%s", line_ends[random_below(seed, line_end_kind_count)]);
    }
    temporary_directory_write_file("table", text.data, text.size);
    *size = text.size;
    byte_buffer_free(&text);
    return packed;
}

static void assert_reads(const csv_options *options, uint64_t split_size, const byte_buffer *rows) {
    byte_buffer actual = {};
    if (!table_file_read_csv("table", options, split_size, &actual))
        fail_msg("%s", error_get_message());
    assert_true(table_file_records_equal(&actual, rows));
    byte_buffer_free(&actual);
}

static void reads_the_same_rows_for_every_split_size(void **state) {
    (void)state;
    for (uint64_t iteration = 0; iteration < 40; iteration++) {
        uint64_t seed = iteration, size;
        byte_buffer rows = write_table(&seed, 6, &size);
        csv_options options = HEADERLESS_OPTIONS;
        options.multiline_limit = iteration % 2 ? 2 * MAX_CELL_SIZE : 0;
        split_reader_set_read_size(iteration % 3 ? 1 + random_below(&seed, 80) : 4096);
        for (uint64_t split_size = 1; split_size <= size; split_size += 1 + split_size / 4)
            assert_reads(&options, split_size, &rows);
        byte_buffer_free(&rows);
    }
    split_reader_set_read_size(0);
}

static void reads_many_batches(void **state) {
    (void)state;
    for (uint64_t iteration = 0; iteration < 20; iteration++) {
        uint64_t seed = iteration, size;
        byte_buffer rows = write_table(&seed, 3 * BATCH_ROWS, &size);
        assert_reads(&HEADERLESS_OPTIONS, size / (1 + iteration % 3), &rows);
        byte_buffer_free(&rows);
    }
}

static void assert_rejects(const char *text, const csv_options *options, const char *message) {
    temporary_directory_write_file("table", text, strlen(text));
    for (uint64_t split_size = 1; split_size <= strlen(text); split_size++) {
        byte_buffer rows = {};
        assert_false(table_file_read_csv("table", options, split_size, &rows));
        if (!strstr(error_get_message(), message))
            fail_msg("%s", error_get_message());
        byte_buffer_free(&rows);
    }
}

static void reports_the_same_error_for_every_split_size(void **state) {
    (void)state;
    assert_rejects("a,b\n\"c\nd\",e\nf\ng,h\n", &HEADERLESS_OPTIONS,
                   "line 4: this row has 1 of the table's 2");
    assert_rejects("a,b\nc,d,e\nf\ng,h\n", &HEADERLESS_OPTIONS, "line 2: this row has 3 cells");
    assert_rejects("a,b\r\nc,\"d\r\ne,f\r\n", &HEADERLESS_OPTIONS,
                   "line 2: column 2 opens a quote that is never");
    assert_rejects("a,b\nc,\"d\ne,\"f\"\n", &HEADERLESS_OPTIONS,
                   "line 2: column 2 opens a quote that is not");
    csv_options limited = HEADERLESS_OPTIONS;
    limited.multiline_limit = 4;
    assert_rejects("a,\"bbbbbb\"\nc,\"d\nddd\"\n", &limited,
                   "line 2: column 2 opens a quote that "
                   "is not closed within 4 bytes");
}

static void keeps_empty_cells_of_one_column_for_every_read_size(void **state) {
    (void)state;
    static const char text[] = "a\r\n\r\nb\r\nc\r\n\r\n\r\nd\r\n\r\n\r\n", cells[] = "a bc  d";
    temporary_directory_write_file("table", text, strlen(text));
    byte_buffer rows = {};
    for (const char *cell = cells; *cell; cell++) {
        packed_append_header(&rows, PACKED_LIST, 1);
        if (*cell != ' ')
            packed_append_string(&rows, cell, 1);
        else
            byte_buffer_append(&rows, &(char){PACKED_NIL}, 1);
    }
    for (size_t read_size = 1; read_size < sizeof text; read_size++) {
        split_reader_set_read_size(read_size);
        for (uint64_t split_size = 1; split_size < sizeof text; split_size++)
            assert_reads(&HEADERLESS_OPTIONS, split_size, &rows);
    }
    split_reader_set_read_size(0);
    byte_buffer_free(&rows);
}

static void vectorized_utf8_check_matches_the_character_decoder(void **state) {
    (void)state;
    static const uint32_t code_points[] = {'a', 0x80, 0x7FF, 0x800, 0xD7FF, 0x10000, 0x10FFFF};
    uint64_t seed = 1;
    for (int iteration = 0; iteration < 50000; iteration++) {
        char text[160], *end = text;
        for (uint32_t count = 1 + random_below(&seed, 40); count > 0; count--)
            end = utf8_write(end, code_points[random_below(&seed, COUNT_OF(code_points))]);
        uint32_t size = (uint32_t)(end - text), offset = 0, step = 1;
        text[random_below(&seed, size)] = (char)random_below(&seed, 256);
        for (; offset < size && step > 0; offset += step)
            step = utf8_character_size(text + offset, size - offset);
        assert_int_equal(utf8_is_valid((slice){text, size}), step > 0);
    }
}

static void generate_number_text(uint64_t *seed, char decimal, char *text, uint32_t *size) {
    *size = random_below(seed, 18);
    for (uint32_t i = 0; i < BYTES_PADDING; i++)
        text[i] = (char)('0' + random_below(seed, 10));
    for (uint32_t marks = random_below(seed, 5) / 2; marks > 0; marks--)
        text[random_below(seed, *size + 1)] = decimal;
    if (random_below(seed, 3) == 0)
        text[0] = '-';
    if (random_below(seed, 10) == 0)
        text[random_below(seed, *size + 1)] = (char)random_below(seed, 256);
}

static void short_number_fast_path_matches_the_general_parser(void **state) {
    (void)state;
    constexpr int COUNT = 4;
    uint64_t seed = 1;
    for (int iteration = 0; iteration < 50000; iteration++) {
        char texts[COUNT][BYTES_PADDING], decimal = iteration % 2 ? '.' : ',';
        slice cells[COUNT];
        double fast[COUNT], slow;
        for (int i = 0; i < COUNT; i++) {
            cells[i].data = texts[i];
            generate_number_text(&seed, decimal, texts[i], &cells[i].size);
        }
        uint32_t converted = number_parse_short(cells, COUNT, decimal, fast);
        for (uint32_t i = 0; i < converted; i++) {
            assert_true(csv_parse_number(cells[i], decimal, &slow));
            assert_memory_equal(&fast[i], &slow, sizeof slow);
        }
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        TEMPORARY_DIRECTORY_TEST(reads_the_same_rows_for_every_split_size),
        TEMPORARY_DIRECTORY_TEST(reads_many_batches),
        TEMPORARY_DIRECTORY_TEST(reports_the_same_error_for_every_split_size),
        TEMPORARY_DIRECTORY_TEST(keeps_empty_cells_of_one_column_for_every_read_size),
        cmocka_unit_test(vectorized_utf8_check_matches_the_character_decoder),
        cmocka_unit_test(short_number_fast_path_matches_the_general_parser),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
