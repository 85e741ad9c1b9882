#include "io/file_system.h"

#include "base/error.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static const file_system_registration *registrations;

void file_system_register(file_system_registration *registration) {
    registration->next = registrations;
    registrations = registration;
}

const file_system *file_system_find(const char *path) {
    for (const file_system_registration *entry = registrations; entry; entry = entry->next)
        if (strncmp(path, entry->path_prefix, strlen(entry->path_prefix)) == 0)
            return entry->methods;
    return &local_file_system;
}

bool file_report_change(const char *path) {
    return error_set(ERROR_INPUT,
                     "%s has changed since its RDD was made; read a copy that stays as it is, or "
                     "make the RDD again",
                     path);
}

bool file_inspect(const char *path, file_entry *entry) {
    *entry = (file_entry){.kind = FILE_MISSING};
    return file_system_find(path)->inspect(path, entry);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const file_entry *)a)->name, ((const file_entry *)b)->name);
}

bool file_list(const char *directory, const char *prefix, file_listing *listing) {
    if (!file_system_find(directory)->list(directory, prefix, listing))
        return false;
    if (listing->count > 0)
        qsort(listing->entries, listing->count, sizeof *listing->entries, compare_names);
    return true;
}

void file_listing_add(file_listing *listing, const char *name, const file_entry *entry) {
    RESERVE(listing->entries, listing->capacity, listing->count + 1);
    file_entry *copy = &listing->entries[listing->count++];
    *copy = *entry;
    copy->name = memory_format("%s", name);
}

void file_listing_free(file_listing *listing) {
    for (size_t i = 0; i < listing->count; i++)
        free(listing->entries[i].name);
    free(listing->entries);
    *listing = (file_listing){};
}
