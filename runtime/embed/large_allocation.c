#include "embed/large_allocation.h"

#include <sys/mman.h>

constexpr int HUGE_PAGE = 2 << 20;

/* Linux aligns a mapping for huge pages only if its size is a multiple of HUGE_PAGE. */
static size_t round_to_huge_pages(size_t size) {
    return (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
}

void *large_allocation_resize(void *memory, size_t old_size, size_t new_size) {
    size_t size = round_to_huge_pages(new_size);
    void *mapped =
        memory ? mremap(memory, round_to_huge_pages(old_size), size, MREMAP_MAYMOVE)
               : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return nullptr;
    (void)madvise(mapped, size, MADV_HUGEPAGE);
    return mapped;
}

void large_allocation_free(void *memory, size_t size) {
    (void)munmap(memory, round_to_huge_pages(size));
}
