#include "base/scratch_directory.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/system_resources.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define RANDOM_SUFFIX "XXXXXX"

constexpr int MAX_ATTEMPTS = 100;

static char *path;
static int locked_directory = -1;

/* Lists with getdents64, since readdir may not be called from a signal handler. */
static void remove_files(int directory) {
    alignas(struct dirent64) char entries[8192];
    lseek(directory, 0, SEEK_SET);
    for (ssize_t size; (size = getdents64(directory, entries, sizeof entries)) > 0;) {
        for (ssize_t offset = 0; offset < size;) {
            const struct dirent64 *entry = (const void *)(entries + offset);
            unlinkat(directory, entry->d_name, 0);
            offset += entry->d_reclen;
        }
    }
}

/* Retries, since terminating workers may add files until the directory is removed. */
static void remove_directory(int parent, const char *name, int directory) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        remove_files(directory);
        if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno != ENOTEMPTY)
            return;
    }
}

static int open_directory(int parent, const char *name) {
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void remove_if_abandoned(int parent, const char *name) {
    int directory = open_directory(parent, name);
    if (directory < 0)
        return;
    struct stat status;
    if (fstat(directory, &status) == 0 && status.st_uid == geteuid() &&
        (status.st_mode & ACCESSPERMS) == S_IRWXU && flock(directory, LOCK_EX | LOCK_NB) == 0)
        remove_directory(parent, name, directory);
    close(directory);
}

static void remove_abandoned_directories(const char *parent, const char *prefix) {
    DIR *listing = opendir(parent);
    if (!listing)
        return;
    size_t prefix_size = strlen(prefix);
    int descriptor = dirfd(listing);
    for (const struct dirent *entry; descriptor >= 0 && (entry = readdir(listing));)
        if (strncmp(entry->d_name, prefix, prefix_size) == 0 &&
            strlen(entry->d_name) == prefix_size + strlen(RANDOM_SUFFIX))
            remove_if_abandoned(descriptor, entry->d_name);
    closedir(listing);
}

/* Fails if another process removed the new directory as abandoned before it was locked. */
static bool lock_directory() {
    int directory = open_directory(AT_FDCWD, path);
    if (directory < 0)
        return false;
    flock(directory, LOCK_EX);
    if (access(path, F_OK) != 0) {
        close(directory);
        return false;
    }
    locked_directory = directory;
    return true;
}

static bool create_directory(const char *parent, const char *prefix) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        free(path);
        path = memory_format("%s/%s" RANDOM_SUFFIX, parent, prefix);
        if (!mkdtemp(path))
            return false;
        if (lock_directory())
            return true;
    }
    return false;
}

static bool create_in_parent(const char *parent) {
    char absolute[PATH_MAX];
    if (!realpath(parent, absolute))
        return false;
    /* Locks on a shared file system may not be seen from other hosts. */
    char prefix[HOST_NAME_MAX + 32];
    (void)snprintf(prefix, sizeof prefix, "sinter-scratch-%s-", system_get_host_name());
    remove_abandoned_directories(absolute, prefix);
    return create_directory(absolute, prefix);
}

const char *scratch_directory_get_path(const char *parent) {
    if (locked_directory >= 0)
        return path;
    if (!parent)
        parent = getenv("TMPDIR");
    if (!parent || !*parent)
        parent = "/tmp";
    if (!create_in_parent(parent)) {
        error_set(ERROR_IO,
                  "cannot create a temporary directory in %s: %s; choose another with --tmp",
                  parent, strerror(errno));
        return nullptr;
    }
    (void)atexit(scratch_directory_remove);
    return path;
}

void scratch_directory_remove() {
    if (locked_directory >= 0)
        remove_directory(AT_FDCWD, path, locked_directory);
}
