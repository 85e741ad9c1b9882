/* The layout of a block file, which is valid only during the application that wrote it:
 *
 *   block_header | frames ... | a block_bucket for each bucket | block_extents, bucket by bucket
 *
 * A bucket's frames are spread over the file, in extents. Each block_bucket has its own checksum,
 * so that a reader needs only its own part of the index. */
#pragma once

#include "storage/checksum.h"

/* The zstd level of spills and of blocks that cross the network. */
constexpr int BLOCK_COMPRESSION_LEVEL = -1;

typedef struct block_header {
    uint64_t checksum; /* of the rest of the header */
    uint64_t index_offset;
    uint64_t extent_count;
    uint64_t bucket_count;
} block_header;

typedef struct block_bucket {
    uint64_t checksum; /* of the bucket's index and its extents */
    uint32_t first_extent;
    uint32_t extent_count;
} block_bucket;

/* Contiguous whole frames: at most FRAME_TARGET_SIZE bytes, or one larger frame. */
typedef struct block_extent {
    uint64_t offset;
    uint64_t size;
} block_extent;

static inline uint64_t block_header_checksum(const block_header *header) {
    return checksum_compute(&header->index_offset, sizeof *header - sizeof header->checksum);
}

static inline uint64_t block_bucket_checksum(uint32_t bucket, const block_extent *extents,
                                             uint32_t count) {
    return checksum_chain(bucket, checksum_compute(extents, count * sizeof *extents));
}
