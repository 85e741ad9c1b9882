#include "storage/block_reader.h"
#include "storage/block_writer.h"
#include "storage/shared_memory_block_store.h"
#include "temporary_directory.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

constexpr int BUDGET = 1 << 20;
constexpr int COLLISION_STRIDE = 1 << 20; /* ids this far apart have the same slots */

static void write_block(uint64_t block, uint32_t count) {
    static double numbers[BATCH_ROWS];
    for (uint32_t row = 0; row < count; row++)
        numbers[row] = (double)block + row / 3.0;
    batch records = {.count = count, .width = 1};
    records.columns[0] = (column){.type = COLUMN_NUMBERS, .numbers = numbers};
    kernel *writer = block_writer_create("block", 1, nullptr, BUDGET, false);
    block_writer_allow_shared_memory(writer, block);
    assert_true(kernel_add(writer, 0, &records) && kernel_finish(writer));
    kernel_destroy(writer);
}

static bool can_read_block(uint64_t block) {
    kernel *reader = block_reader_create(0, 1);
    block_reader_add(reader, block, "block");
    const batch *records = nullptr;
    bool found = kernel_next(reader, &records);
    if (found)
        assert_true(records->columns[0].numbers[0] == (double)block);
    kernel_destroy(reader);
    return found;
}

static void holds_a_small_block_until_it_is_removed(void **state) {
    (void)state;
    write_block(1, 10);
    assert_int_equal(temporary_directory_count_files(), 0);
    assert_true(can_read_block(1));
    assert_true(shared_memory_block_store_remove(1));
    assert_false(shared_memory_block_store_remove(1));
    assert_false(can_read_block(1));
}

static void writes_a_large_block_to_a_file(void **state) {
    (void)state;
    write_block(2, BATCH_ROWS);
    assert_int_equal(temporary_directory_count_files(), 1);
    assert_true(can_read_block(2));
    assert_false(shared_memory_block_store_remove(2));
}

static void writes_a_block_to_a_file_if_its_slots_are_occupied(void **state) {
    (void)state;
    for (uint64_t collision = 0; collision <= 4; collision++) {
        assert_int_equal(temporary_directory_count_files(), 0);
        write_block(3 + collision * COLLISION_STRIDE, 10);
    }
    assert_int_equal(temporary_directory_count_files(), 1);
    assert_false(shared_memory_block_store_remove(3 + 4 * COLLISION_STRIDE));
    assert_true(shared_memory_block_store_remove(3));
    for (uint64_t collision = 1; collision <= 4; collision++)
        assert_true(can_read_block(3 + collision * COLLISION_STRIDE));
}

static void keeps_the_block_of_a_killed_process(void **state) {
    (void)state;
    pid_t child = fork();
    if (child == 0) {
        if (shared_memory_block_store_attach(shared_memory_block_store_create()))
            write_block(4, 10);
        (void)raise(SIGKILL);
    }
    waitpid(child, nullptr, 0);
    assert_int_equal(temporary_directory_count_files(), 0);
    assert_true(can_read_block(4));
}

static void rejects_a_corrupted_block(void **state) {
    (void)state;
    byte_buffer copy = {};
    assert_true(shared_memory_block_store_put(5, "precious", 8));
    struct shmid_ds segment;
    assert_int_equal(shmctl(shared_memory_block_store_create(), IPC_STAT, &segment), 0);
    char *stored_bytes = memmem(shmat(shared_memory_block_store_create(), nullptr, 0),
                                segment.shm_segsz, "precious", 8);
    assert_non_null(stored_bytes);
    *stored_bytes = 'P';
    assert_false(shared_memory_block_store_get(5, &copy));
    byte_buffer_free(&copy);
}

int main() {
    const struct CMUnitTest tests[] = {
        TEMPORARY_DIRECTORY_TEST(holds_a_small_block_until_it_is_removed),
        TEMPORARY_DIRECTORY_TEST(writes_a_large_block_to_a_file),
        TEMPORARY_DIRECTORY_TEST(writes_a_block_to_a_file_if_its_slots_are_occupied),
        TEMPORARY_DIRECTORY_TEST(keeps_the_block_of_a_killed_process),
        TEMPORARY_DIRECTORY_TEST(rejects_a_corrupted_block),
    };
    shared_memory_block_store_create();
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
