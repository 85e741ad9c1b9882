#include "storage/block_path.h"

#include "base/bytes.h"

#include <inttypes.h>

const char *block_path(const char *directory, uint64_t block) {
    static byte_buffer path;
    path.size = 0;
    byte_buffer_format(&path, "%s/block-%" PRIu64, directory, block);
    byte_buffer_append(&path, "", 1);
    return path.data;
}
