/* Tests cgroup limit detection on mock cgroup directories. */
#include "base/system_resources.h"

#include "temporary_directory.h"

#include <ftw.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

static void write_text(const char *path, const char *text) {
    temporary_directory_write_file(path, text, strlen(text));
}

static void finds_the_lowest_version_2_limit_among_ancestors(void **state) {
    (void)state;
    mkdir("jobs", 0700);
    mkdir("jobs/mine", 0700);
    write_text("membership", "0::/jobs/mine\n");
    write_text("jobs/mine/cpu.max", "max 100000\n");
    write_text("jobs/cpu.max", "250000 100000\n");
    write_text("jobs/mine/memory.max", "1000\n");
    write_text("jobs/memory.max", "2000\n");
    assert_true(system_get_cgroup_cpu_limit("membership", ".") == 2.5);
    assert_true(system_get_cgroup_memory_limit("membership", ".") == 1000);
}

static void treats_memory_high_as_a_limit(void **state) {
    (void)state;
    mkdir("mine", 0700);
    write_text("membership", "0::/mine\n");
    write_text("mine/memory.max", "3000\n");
    write_text("mine/memory.high", "max\n");
    assert_true(system_get_cgroup_memory_limit("membership", ".") == 3000);
    write_text("memory.high", "2000\n");
    assert_true(system_get_cgroup_memory_limit("membership", ".") == 2000);
    write_text("mine/memory.high", "1000\n");
    assert_true(system_get_cgroup_memory_limit("membership", ".") == 1000);
}

static void reads_version_1_in_a_container_that_sees_only_its_own_group(void **state) {
    (void)state;
    mkdir("cpu", 0700);
    mkdir("memory", 0700);
    write_text("membership", "5:cpuset:/\n4:cpu,cpuacct:/docker/1\n3:memory:/docker/1\n0::/\n");
    write_text("cpu/cpu.cfs_quota_us", "150000\n");
    write_text("cpu/cpu.cfs_period_us", "50000\n");
    write_text("memory/memory.limit_in_bytes", "4096\n");
    assert_true(system_get_cgroup_cpu_limit("membership", ".") == 3);
    assert_true(system_get_cgroup_memory_limit("membership", ".") == 4096);
}

static void returns_infinity_without_a_limit(void **state) {
    (void)state;
    mkdir("cpu", 0700);
    write_text("membership", "nonsense\n1:cpu:/\n0::/\n");
    write_text("cpu/cpu.cfs_quota_us", "-1\n");
    write_text("memory.max", "max\n");
    assert_true(isinf(system_get_cgroup_cpu_limit("membership", ".")));
    assert_true(isinf(system_get_cgroup_memory_limit("membership", ".")));
    assert_true(isinf(system_get_cgroup_memory_limit("missing", ".")));
}

static int remove_entry(const char *path, const struct stat *status, int kind,
                        struct FTW *position) {
    (void)status, (void)kind;
    return position->level > 0 ? remove(path) : 0;
}

static int remove_tree(void **state) {
    return nftw(".", remove_entry, 8, FTW_DEPTH | FTW_PHYS) || temporary_directory_leave(state);
}

#define TREE_TEST(test)                                                                            \
    cmocka_unit_test_setup_teardown(test, temporary_directory_enter, remove_tree)

int main() {
    const struct CMUnitTest tests[] = {
        TREE_TEST(finds_the_lowest_version_2_limit_among_ancestors),
        TREE_TEST(treats_memory_high_as_a_limit),
        TREE_TEST(reads_version_1_in_a_container_that_sees_only_its_own_group),
        TREE_TEST(returns_infinity_without_a_limit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
