/* The header and trailer of an object file. */
#pragma once

#include "formats/object/object_file.h"
#include "io/file_signatures.h"
#include "storage/checksum.h"
#include "storage/frame_codec.h"

/* A change to frames, packed values or the hash partitioner needs a new version. */
constexpr int OBJECT_VERSION = 1;
constexpr int OBJECT_COMPRESSION_LEVEL = 1;

typedef struct object_header {
    char magic[sizeof OBJECT_MAGIC - 1];
    uint32_t version;
    object_partition_info partition_info;
    uint32_t zero;
    uint64_t checksum; /* covers the preceding header bytes */
} object_header;

/* Takes the position of the next frame header, and is distinguished from one by `zero`. */
typedef struct object_trailer {
    uint64_t checksum; /* the header checksum, chained with each frame checksum in order */
    uint64_t zero;
    uint64_t record_count;
} object_trailer;

static_assert(sizeof(object_trailer) == sizeof(frame_header), "either may follow a frame");

static inline uint64_t object_header_compute_checksum(const object_header *header) {
    return checksum_compute(header, offsetof(object_header, checksum));
}
