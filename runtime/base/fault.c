#include "base/fault.h"

#ifdef SINTER_FAULTS

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FAULT_NAME(name) #name,
static const char *const names[] = {FAULT_POINTS(FAULT_NAME)};

static fault_point enabled_point = FAULT_POINT_COUNT;
static uint64_t failing_call;
static bool is_persistent;
static _Atomic uint64_t local_call_count;
static _Atomic uint64_t *call_count = &local_call_count;

static void map_shared_counter(const char *path) {
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || ftruncate(file, sizeof *call_count) != 0)
        abort();
    call_count = mmap(nullptr, sizeof *call_count, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (call_count == MAP_FAILED)
        abort();
    close(file);
}

__attribute__((constructor)) static void configure_faults() {
    const char *setting = getenv("SINTER_FAULT");
    if (!setting)
        return;
    for (fault_point point = 0; point < FAULT_POINT_COUNT; point++) {
        size_t size = strlen(names[point]);
        if (strncmp(setting, names[point], size) != 0 || setting[size] != ':')
            continue;
        char *end = nullptr;
        enabled_point = point;
        failing_call = strtoull(setting + size + 1, &end, 10);
        is_persistent = *end == '+';
    }
    const char *counter = getenv("SINTER_FAULT_COUNTER");
    if (counter)
        map_shared_counter(counter);
}

bool fault_should_inject(fault_point point) {
    if (point != enabled_point)
        return false;
    uint64_t call = ++*call_count;
    if (is_persistent ? call < failing_call : call != failing_call)
        return false;
    errno = point == FAULT_block_write || point == FAULT_output_write ? ENOSPC : EIO;
    return true;
}

#endif
