/* Tests the order, hashes, validation and printing of packed values. */
#include "base/memory.h"
#include "operators/key/key_hash.h"
#include "record_generator.h"
#include "text/value_printer.h"
#include "variant/packed_access.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Holds the values that the constructors below return, until the tests end. */
static byte_arena value_arena;

static const char *move_to_arena(byte_buffer *bytes) {
    char *copy = memcpy(arena_allocate(&value_arena, bytes->size), bytes->data, bytes->size);
    byte_buffer_free(bytes);
    return copy;
}

static const char *pack_tagged(packed_tag tag, const void *body, size_t size) {
    byte_buffer bytes = {};
    packed_append_tag(&bytes, tag);
    byte_buffer_append(&bytes, body, size);
    return move_to_arena(&bytes);
}

static const char *pack_string(const char *text, uint32_t size) {
    byte_buffer bytes = {};
    packed_append_string(&bytes, text, size);
    return move_to_arena(&bytes);
}

static const char *pack_table(packed_tag tag, const char *const *items) {
    uint32_t count = 0;
    while (items[count])
        count++;
    uint32_t key_count = tag == PACKED_MAP || tag == PACKED_ROW ? count / 2 : 0;
    uint32_t key_size = 0;
    for (uint32_t i = 0; i < key_count; i++)
        key_size += (uint32_t)packed_size(items[i]);
    byte_buffer bytes = {};
    packed_append_header(&bytes, tag, count - key_count);
    if (tag == PACKED_MAP || tag == PACKED_ROW)
        byte_buffer_append(&bytes, &key_size, sizeof key_size);
    size_t skipped = tag == PACKED_NUMBER_LIST;
    for (uint32_t i = 0; i < count; i++)
        byte_buffer_append(&bytes, items[i] + skipped, packed_size(items[i]) - skipped);
    return move_to_arena(&bytes);
}

#define TAG_ONLY(name) pack_tagged(PACKED_##name, nullptr, 0)
#define NUMBER(value) pack_tagged(PACKED_NUMBER, &(double){value}, 8)
#define INT64(value) pack_tagged(PACKED_INT64, &(int64_t){value}, 8)
#define UINT64(value) pack_tagged(PACKED_UINT64, &(uint64_t){value}, 8)
#define STRING(text) pack_string(text, sizeof(text) - 1)
#define EMPTY(name) pack_table(PACKED_##name, (const char *[]){nullptr})

/* A MAP or ROW takes all its keys, then all its values. */
#define TABLE(name, ...) pack_table(PACKED_##name, (const char *[]){__VA_ARGS__, nullptr})

constexpr int MAX_ENCODINGS = 4;
constexpr int MAX_KEYS = 64;

/* Keys in ascending order, each with its equal encodings. Both levels end with nullptr. */
static const char *sorted_keys[MAX_KEYS][MAX_ENCODINGS + 1];

static int build_sorted_keys(void **state) {
    (void)state;
    const int64_t max_exact_integer = INT64_C(1) << 53;
    const char *a = STRING("a");
    const char *b = STRING("b");
    const char *one = NUMBER(1);
    const char *keys[][MAX_ENCODINGS + 1] = {
        {TAG_ONLY(NULL)},
        {TAG_ONLY(FALSE)},
        {TAG_ONLY(TRUE)},
        {NUMBER(-INFINITY)},
        {NUMBER(-0x1p63), INT64(INT64_MIN)},
        {INT64(INT64_MIN + 1)},
        {NUMBER(-0x1p53 - 2), INT64(-max_exact_integer - 2)},
        {INT64(-max_exact_integer - 1)},
        {NUMBER(-0x1p53), INT64(-max_exact_integer)},
        {NUMBER(-0.5)},
        {NUMBER(0), NUMBER(-0.0), INT64(0), UINT64(0)},
        {NUMBER(5e-324)},
        {one, INT64(1), UINT64(1)},
        {NUMBER(0x1p53), INT64(max_exact_integer)},
        {INT64(max_exact_integer + 1), UINT64(max_exact_integer + 1)},
        {NUMBER(0x1p53 + 2)},
        {INT64(INT64_MAX), UINT64(INT64_MAX)},
        {NUMBER(0x1p63), UINT64(UINT64_C(1) << 63)},
        {UINT64(UINT64_MAX)},
        {NUMBER(0x1p64)},
        {NUMBER(INFINITY)},
        {NUMBER(NAN), NUMBER(-NAN)},
        {STRING("")},
        {STRING("\0")},
        {STRING("1")},
        {a},
        {STRING("a\0")},
        {STRING("a long string, which is fingerprinted")},
        {STRING("\xff")},
        {EMPTY(LIST), EMPTY(MAP), TABLE(ROW, a, TAG_ONLY(NIL))},
        {TABLE(LIST, TAG_ONLY(TRUE))},
        {TABLE(NUMBER_LIST, NUMBER(-0.0), one), TABLE(LIST, INT64(0), one)},
        {TABLE(NUMBER_LIST, one)},
        {TABLE(LIST, NUMBER(0x1p53), STRING("\xff"))},
        {TABLE(LIST, INT64(max_exact_integer + 1))},
        {TABLE(LIST, a)},
        {TABLE(LIST, a, b)},
        {TABLE(LIST, STRING("a\0"))},
        {TABLE(LIST, STRING("a\0\0b"))},
        {TABLE(LIST, STRING("ab"))},
        {TABLE(LIST, TABLE(LIST, a), b)},
        {TABLE(LIST, TABLE(LIST, a, b))},
        {TABLE(MAP, a, one), TABLE(ROW, b, a, TAG_ONLY(NIL), INT64(1))},
        {TABLE(MAP, a, b, one, a), TABLE(ROW, b, a, a, one)},
        {TABLE(MAP, b, one)},
    };
    static_assert(COUNT_OF(keys) < MAX_KEYS, "sorted_keys needs a nullptr terminator");
    memcpy((void *)sorted_keys, (const void *)keys, sizeof keys);
    return 0;
}

#define FOR_EACH_KEY(rank, key)                                                                    \
    for (int rank = 0; sorted_keys[rank][0]; (rank)++)                                             \
        for (const char *const *key = sorted_keys[rank]; *(key); (key)++)

static void orders_and_hashes_by_content(void **state) {
    (void)state;
    FOR_EACH_KEY(a_rank, a) {
        FOR_EACH_KEY(b_rank, b) {
            int order = packed_compare(*a, *b);
            assert_int_equal((order > 0) - (order < 0), (a_rank > b_rank) - (a_rank < b_rank));
            assert_int_equal(key_hash(*a) == key_hash(*b), a_rank == b_rank);
            assert_int_equal(key_hash64(*a) == key_hash64(*b), a_rank == b_rank);
        }
    }
}

/* Object files store hash-partitioned data, so these hashes must never change. */
static void hashes_are_stable(void **state) {
    (void)state;
    assert_int_equal(key_hash(TAG_ONLY(TRUE)), 0xb4950af3);
    assert_int_equal(key_hash(NUMBER(42)), 0x67796fc5);
    assert_int_equal(key_hash(INT64(INT64_MAX)), 0x24fd1af4);
    assert_int_equal(key_hash(STRING("eleven byte")), 0x747d87b0);
    assert_int_equal(key_hash(STRING("twelve bytes")), 0x8a9bc26c);
    assert_int_equal(key_hash(TABLE(MAP, STRING("a"), TABLE(LIST, NUMBER(1), TAG_ONLY(NULL)))),
                     0xbef128a3);
}

/* Validates a copy of exactly `size` bytes, so that ASan detects any read past the end. */
static size_t validate_copy(const char *bytes, size_t size) {
    char *copy = memory_duplicate(bytes, size);
    size_t valid_size = packed_validate(copy, size);
    if (valid_size) {
        byte_buffer scratch = {};
        assert_int_equal(packed_size(copy), valid_size);
        packed_append_normalized_key(&scratch, copy);
        packed_describe(&scratch, copy);
        key_hash(copy);
        byte_buffer_free(&scratch);
    }
    free(copy);
    return valid_size;
}

static void rejects_truncated_values(void **state) {
    (void)state;
    FOR_EACH_KEY(rank, key) {
        size_t size = packed_size(*key);
        assert_int_equal(validate_copy(*key, size), size);
        for (size_t truncated_size = 0; truncated_size < size; truncated_size++)
            assert_int_equal(validate_copy(*key, truncated_size), 0);
    }
}

static void validates_corrupted_values_safely(void **state) {
    (void)state;
    uint64_t seed = 1;
    FOR_EACH_KEY(rank, key) {
        uint32_t size = (uint32_t)packed_size(*key);
        for (int iteration = 0; iteration < 300; iteration++) {
            char *corrupted = memory_duplicate(*key, size);
            corrupted[random_below(&seed, size)] =
                (char)random_below(&seed, iteration % 2 ? 16 : 256);
            assert_in_range(validate_copy(corrupted, size), 0, size);
            free(corrupted);
        }
    }
}

static void limits_depth(void **state) {
    (void)state;
    const char *value = NUMBER(1);
    for (int depth = 1; depth <= PACKED_MAX_DEPTH + 1; depth++) {
        value = TABLE(LIST, value);
        assert_int_equal(validate_copy(value, packed_size(value)) > 0, depth <= PACKED_MAX_DEPTH);
    }
}

static void assert_described(const char *value, const char *expected) {
    byte_buffer text = {};
    packed_describe(&text, value);
    byte_buffer_append(&text, "", 1);
    assert_string_equal(text.data, expected);
    byte_buffer_free(&text);
}

static void describes_values_safely(void **state) {
    (void)state;
    assert_described(TABLE(LIST, NUMBER(0.1), INT64(-2), TAG_ONLY(NULL), EMPTY(LIST)),
                     "{ 0.1, -2LL, null, {} }");
    assert_described(TABLE(MAP, STRING("id"), NUMBER(1700000000123456)),
                     "{ id = 1700000000123456 }");
    assert_described(STRING("é\"\x1b[\xc2\x9b\xff"), "\"é\\\"\\027[\\194\\155\\255\"");

    static const char zeros[5000];
    byte_buffer text = {};
    packed_describe(
        &text, TABLE(LIST, pack_string(zeros, sizeof zeros), pack_string(zeros, sizeof zeros)));
    assert_in_range(text.size, 50, 130);
    byte_buffer_free(&text);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(orders_and_hashes_by_content),
        cmocka_unit_test(hashes_are_stable),
        cmocka_unit_test(rejects_truncated_values),
        cmocka_unit_test(validates_corrupted_values_safely),
        cmocka_unit_test(limits_depth),
        cmocka_unit_test(describes_values_safely),
    };
    return cmocka_run_group_tests(tests, build_sorted_keys, nullptr);
}
