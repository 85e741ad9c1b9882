/* Reads the GNU build id from the executable's ELF notes. */
#include "cluster/build_id.h"

#include <link.h>
#include <stdio.h>

constexpr int BUILD_ID_BYTES = 8;
constexpr int NOTE_ALIGNMENT = 4;

static size_t align_size(size_t size) {
    return (size + NOTE_ALIGNMENT - 1) / NOTE_ALIGNMENT * NOTE_ALIGNMENT;
}

static void search_notes(const unsigned char *notes, size_t size, char *build_id) {
    for (const unsigned char *end = notes + size; notes < end;) {
        const ElfW(Nhdr) *note = (const void *)notes;
        const unsigned char *content = notes + sizeof *note + align_size(note->n_namesz);
        for (size_t i = 0; note->n_type == NT_GNU_BUILD_ID && i < BUILD_ID_BYTES; i++)
            (void)snprintf(build_id + 2 * i, 3, "%02x", content[i]);
        notes = content + align_size(note->n_descsz);
    }
}

/* The first object is the executable; returning 1 ends the iteration. */
static int search_object(struct dl_phdr_info *object, size_t size, void *build_id) {
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE)
            search_notes((const void *)(object->dlpi_addr + segment->p_vaddr), segment->p_memsz,
                         build_id);
    }
    return 1;
}

const char *build_id_get() {
    static char build_id[2 * BUILD_ID_BYTES + 1];
    dl_iterate_phdr(search_object, build_id);
    return build_id;
}
