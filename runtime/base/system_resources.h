/* The CPU and memory limits of this process, and its paths. */
#pragma once

#include "base/ffi.h"

/* Returns the CPU count of the affinity mask, or the cgroup quota rounded up if that is lower. */
uint32_t system_get_cpu_count();

/* Returns the physical memory in bytes, or the cgroup limit if that is lower. */
uint64_t system_get_memory_limit();

/* Return the lowest limit among a process's cgroups (v1 or v2) and their ancestors, or infinity if
 * there is none. `membership` is normally /proc/self/cgroup, and `root` /sys/fs/cgroup. */
double system_get_cgroup_cpu_limit(const char *membership, const char *root);
double system_get_cgroup_memory_limit(const char *membership, const char *root);

/* Returns an absolute path that is valid until the next call, or nullptr on failure. */
const char *system_get_working_directory();

/* Returns an absolute path that is valid until the next call, or nullptr on failure. */
const char *system_get_executable_path();

/* Returns the host name in a static buffer. */
const char *system_get_host_name();
