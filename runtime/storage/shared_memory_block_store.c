#include "storage/shared_memory_block_store.h"

#include "base/error.h"
#include "base/switches.h"
#include "storage/checksum.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/shm.h>

constexpr int SLOT_COUNT = 4096;
constexpr int SLOTS_PER_BLOCK = 4; /* so that long-lived blocks rarely exclude later ones */
constexpr int CELL_SIZE = 2048;
constexpr int WORD_BITS = 64;

typedef struct block_cell {
    uint64_t checksum; /* covers the block id, to detect reuse by another block */
    uint64_t size;
    char bytes[CELL_SIZE - 2 * sizeof(uint64_t)];
} block_cell;

static struct {
    block_cell cells[SLOT_COUNT];
    _Atomic uint64_t slots[SLOT_COUNT]; /* 0, or a block's id times SLOT_COUNT plus its cell */
    _Atomic uint64_t allocated[SLOT_COUNT / WORD_BITS]; /* a bit for each cell */
} *store;

bool shared_memory_block_store_attach(int32_t id) {
    if (id == SHARED_MEMORY_BLOCK_STORE_NONE)
        return true;
    void *memory = shmat(id, nullptr, 0);
    if ((intptr_t)memory == -1)
        return error_set_from_errno("cannot share memory for small blocks");
    store = memory;
    return true;
}

/* Linux allows attaching to a removed segment while any process is still attached. */
int32_t shared_memory_block_store_create() {
    static int32_t id = SHARED_MEMORY_BLOCK_STORE_NONE;
    static bool is_initialized;
    if (is_initialized || !switch_is_on("shared_memory_blocks"))
        return id;
    is_initialized = true;
    int32_t segment_id = shmget(IPC_PRIVATE, sizeof *store, 0600);
    if (shared_memory_block_store_attach(segment_id))
        id = segment_id;
    shmctl(segment_id, IPC_RMID, nullptr);
    return id;
}

static _Atomic uint64_t *get_candidate_slot(uint64_t block, uint64_t choice) {
    return &store->slots[(block + choice * (SLOT_COUNT / SLOTS_PER_BLOCK)) % SLOT_COUNT];
}

static bool claim_slot(uint64_t block, uint64_t cell) {
    for (uint64_t choice = 0; choice < SLOTS_PER_BLOCK; choice++)
        if (atomic_compare_exchange_strong(get_candidate_slot(block, choice), &(uint64_t){},
                                           block * SLOT_COUNT + cell))
            return true;
    return false;
}

/* Returns the slot of `block` and sets `*cell`, or returns nullptr. */
static _Atomic uint64_t *find_slot(uint64_t block, uint64_t *cell) {
    for (uint64_t choice = 0; store && block && choice < SLOTS_PER_BLOCK; choice++) {
        uint64_t entry = *get_candidate_slot(block, choice);
        *cell = entry % SLOT_COUNT;
        if (entry / SLOT_COUNT == block)
            return get_candidate_slot(block, choice);
    }
    return nullptr;
}

/* Allocates the first free cell, so that a few live blocks touch only a few pages. */
static bool allocate_cell(uint64_t *cell) {
    for (size_t i = 0; i < COUNT_OF(store->allocated); i++) {
        for (uint64_t word; (word = store->allocated[i]) != UINT64_MAX;) {
            int bit = __builtin_ctzll(~word);
            *cell = i * WORD_BITS + (size_t)bit;
            if (atomic_compare_exchange_weak(&store->allocated[i], &word, word | 1ULL << bit))
                return true;
        }
    }
    return false;
}

static void release_cell(uint64_t cell) {
    store->allocated[cell / WORD_BITS] &= ~(1ULL << cell % WORD_BITS);
}

static uint64_t compute_block_checksum(uint64_t block, const char *bytes, size_t size) {
    return checksum_chain(block, checksum_compute(bytes, size));
}

bool shared_memory_block_store_put(uint64_t block, const char *bytes, size_t size) {
    uint64_t cell_index = 0;
    if (!store || !block || size > sizeof store->cells->bytes || !allocate_cell(&cell_index))
        return false;
    if (!claim_slot(block, cell_index)) {
        release_cell(cell_index);
        return false;
    }
    switch_record_use("shared_memory_blocks");
    block_cell *cell = &store->cells[cell_index];
    memcpy(cell->bytes, bytes, size);
    cell->size = size;
    cell->checksum = compute_block_checksum(block, bytes, size);
    return true;
}

bool shared_memory_block_store_get(uint64_t block, byte_buffer *copy) {
    uint64_t cell_index = 0;
    if (!find_slot(block, &cell_index))
        return false;
    const block_cell *cell = &store->cells[cell_index];
    size_t size = cell->size;
    byte_buffer_append(copy, cell->bytes, MIN_OF(size, sizeof cell->bytes));
    if (cell->checksum != compute_block_checksum(block, copy->data, copy->size))
        copy->size = 0;
    return copy->size > 0;
}

bool shared_memory_block_store_remove(uint64_t block) {
    uint64_t cell_index = 0;
    _Atomic uint64_t *slot = find_slot(block, &cell_index);
    if (!slot)
        return false;
    *slot = 0;
    release_cell(cell_index);
    return true;
}
