#include "base/system_resources.h"

#include "base/error.h"
#include "base/memory.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char membership_path[] = "/proc/self/cgroup";
static const char cgroup_root[] = "/sys/fs/cgroup";

typedef double limit_reader(const char *directory, bool is_version_2);

/* Returns the number at `index` in the file's first line, or infinity for "max", -1 or a missing
 * file. */
static double read_number(const char *directory, const char *name, int index) {
    char *path = memory_format("%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return INFINITY;
    char line[128];
    char *cursor = fgets(line, sizeof line, file);
    (void)fclose(file);
    double number = 0;
    for (int i = 0; cursor && i <= index; i++)
        number = strtod(cursor, &cursor);
    return number > 0 ? number : INFINITY;
}

static double read_cpu_limit(const char *directory, bool is_version_2) {
    double quota = read_number(directory, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (isinf(quota))
        return quota;
    return quota / (is_version_2 ? read_number(directory, "cpu.max", 1)
                                 : read_number(directory, "cpu.cfs_period_us", 0));
}

static double read_memory_limit(const char *directory, bool is_version_2) {
    if (!is_version_2)
        return read_number(directory, "memory.limit_in_bytes", 0);
    /* Above memory.high the kernel throttles the cgroup, so that is a limit too. */
    return fmin(read_number(directory, "memory.max", 0), read_number(directory, "memory.high", 0));
}

/* Visits `group` and its ancestors, truncating `group` in place. In a container, only the top of
 * the path may exist. */
static double find_lowest_limit(const char *mount, char *group, limit_reader *read,
                                bool is_version_2) {
    double limit = INFINITY;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char *directory = memory_format("%s%s", mount, group);
        limit = fmin(limit, read(directory, is_version_2));
        free(directory);
    }
    return limit;
}

static bool contains_controller(char *controllers, const char *controller) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, controller) == 0)
            return true;
    return false;
}

/* Each line of the membership file is "id:controllers:group", with no controllers in version 2. */
static double read_cgroup_limit(const char *membership, const char *root, const char *controller,
                                limit_reader *read) {
    FILE *file = fopen(membership, "re");
    if (!file)
        return INFINITY;
    double limit = INFINITY;
    char line[4096];
    while (fgets(line, sizeof line, file)) {
        char *cursor = line;
        strsep(&cursor, ":");
        char *controllers = strsep(&cursor, ":");
        char *group = strsep(&cursor, "\n");
        bool is_version_2 = group && *controllers == '\0';
        if (!group || !(is_version_2 || contains_controller(controllers, controller)))
            continue;
        char *mount = memory_format("%s/%s", root, is_version_2 ? "." : controller);
        limit = fmin(limit, find_lowest_limit(mount, group, read, is_version_2));
        free(mount);
    }
    (void)fclose(file);
    return limit;
}

double system_get_cgroup_cpu_limit(const char *membership, const char *root) {
    return read_cgroup_limit(membership, root, "cpu", read_cpu_limit);
}

double system_get_cgroup_memory_limit(const char *membership, const char *root) {
    return read_cgroup_limit(membership, root, "memory", read_memory_limit);
}

uint32_t system_get_cpu_count() {
    cpu_set_t allowed;
    long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    double quota = ceil(system_get_cgroup_cpu_limit(membership_path, cgroup_root));
    return (uint32_t)fmax(1, fmin((double)count, quota));
}

uint64_t system_get_memory_limit() {
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return (uint64_t)fmin(installed, system_get_cgroup_memory_limit(membership_path, cgroup_root));
}

const char *system_get_working_directory() {
    static char path[PATH_MAX];
    if (getcwd(path, sizeof path))
        return path;
    error_set_from_errno("cannot find the working directory");
    return nullptr;
}

const char *system_get_executable_path() {
    static char path[PATH_MAX];
    if (realpath("/proc/self/exe", path))
        return path;
    error_set_from_errno("cannot find Sinter's own executable");
    return nullptr;
}

const char *system_get_host_name() {
    static char name[HOST_NAME_MAX + 1];
    gethostname(name, sizeof name - 1);
    return name;
}
