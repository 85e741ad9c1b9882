#include "base/switches.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const names[] = {
    "adaptive",
    "arity",
    "batch_passthrough",
    "coalescing",
    "column_passthrough",
    "dense_keys",
    "empty_bucket_cache",
    "fusion",
    "jit",
    "late_materialization",
    "list_buffer_reuse",
    "loop_fission",
    "narrow_numbers",
    "operator_cache",
    "patterns",
    "peeling",
    "scalar_replacement",
    "shapes",
    "shared_memory_blocks",
    "simd",
    "sorting",
    "splitters",
    "string_columns",
    "string_deduplication",
    "string_proxies",
    "unique_join",
    "vectorized_expressions",
};

static const char *log_path;

__attribute__((constructor)) static void read_log_path() {
    log_path = getenv("SINTER_SWITCH_LOG");
}

bool switch_is_on(const char *name) {
    const char *list = getenv("SINTER_DISABLE");
    if (!list)
        return true;
    if (strcmp(list, "all") == 0)
        return false;
    while (*list) {
        const char *end = strchrnul(list, ',');
        size_t size = (size_t)(end - list);
        if (size == strlen(name) && memcmp(list, name, size) == 0)
            return false;
        list = *end ? end + 1 : end;
    }
    return true;
}

const char *switch_get_name(size_t index) {
    return index < COUNT_OF(names) ? names[index] : nullptr;
}

static void append_to_log(const char *name) {
    int file = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    dprintf(file, "%s\n", name);
    close(file);
}

void switch_record_use(const char *name) {
    static atomic_bool is_recorded[COUNT_OF(names)];
    for (size_t index = 0; log_path && index < COUNT_OF(names); index++)
        if (strcmp(names[index], name) == 0 && !atomic_exchange(&is_recorded[index], true))
            append_to_log(name);
}
