#include "io/directory.h"

#include "base/error.h"
#include "base/fault.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

constexpr int MAX_OPEN_DIRECTORIES = 8;
constexpr size_t COPY_CHUNK_SIZE = 1 << 30;
constexpr int MAX_REMOVE_ATTEMPTS = 10;

bool directory_sync(const char *path) {
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* EINVAL means that the file system does not support syncing directories. */
    bool synced =
        (directory >= 0 && !FAULT(output_sync) && (fsync(directory) == 0 || errno == EINVAL)) ||
        error_set_from_errno("cannot sync %s", path);
    if (directory >= 0)
        close(directory);
    return synced;
}

static bool create_directory(const char *path, mode_t mode) {
    return (!FAULT(output_create) && (mkdir(path, mode) == 0 || errno == EEXIST)) ||
           error_set_from_errno("cannot create the directory %s", path);
}

bool directory_create(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) || error_set(ERROR_INPUT, "%s is not a directory", path);
    char *copy = memory_format("%s", path);
    const char *parent = dirname(copy);
    bool is_root = strcmp(parent, path) == 0;
    bool created = (is_root || directory_create(parent)) && create_directory(path, ACCESSPERMS) &&
                   directory_sync(parent);
    free(copy);
    return created;
}

bool directory_move(const char *from, const char *to) {
    return (!FAULT(output_rename) && rename(from, to) == 0) ||
           error_set_from_errno("cannot move %s to %s", from, to);
}

bool directory_exchange(const char *first, const char *second, bool *is_supported) {
    bool exchanged =
        !FAULT(output_rename) && renameat2(AT_FDCWD, first, AT_FDCWD, second, RENAME_EXCHANGE) == 0;
    *is_supported = exchanged || (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP);
    return exchanged || !*is_supported ||
           error_set_from_errno("cannot exchange %s and %s", first, second);
}

static bool copy_content(int source, int target) {
    struct stat status;
    ssize_t copied_size = 0;
    do
        copied_size = sendfile(target, source, nullptr, COPY_CHUNK_SIZE);
    while (copied_size > 0 || (copied_size < 0 && errno == EINTR));
    return copied_size == 0 && fstat(source, &status) == 0 &&
           futimens(target, (struct timespec[]){status.st_atim, status.st_mtim}) == 0 &&
           fdatasync(target) == 0;
}

bool directory_link_file(const char *from, const char *to) {
    if (!FAULT(output_create) && link(from, to) == 0)
        return true;
    struct stat status;
    int source = open(from, O_RDONLY | O_CLOEXEC);
    int target =
        source >= 0 && fstat(source, &status) == 0
            ? open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & ACCESSPERMS)
            : -1;
    bool copied = (target >= 0 && copy_content(source, target)) ||
                  error_set_from_errno("cannot link or copy %s to %s", from, to);
    if (source >= 0)
        close(source);
    if (target >= 0)
        close(target);
    return copied;
}

/* Succeeds if `from` has no such attribute, or the file system has none at all. */
static bool copy_attribute(const char *from, const char *to, const char *name) {
    char *value = memory_allocate(XATTR_SIZE_MAX);
    ssize_t size = getxattr(from, name, value, XATTR_SIZE_MAX);
    bool copied = size < 0 || setxattr(to, name, value, (size_t)size, 0) == 0;
    free(value);
    return copied;
}

/* Gives `to` the group and default ACL of `from`, and the bits of its mode that are in `mode_mask`.
 * Skips a call that would change nothing, since a file system without permissions may reject it. */
static bool copy_group_and_mode(const char *from, const char *to, mode_t mode_mask) {
    struct stat source, target;
    if (stat(from, &source) != 0 || stat(to, &target) != 0)
        return false;
    mode_t mode = ((source.st_mode & mode_mask) | (target.st_mode & ~mode_mask)) & ALLPERMS;
    return (source.st_gid == target.st_gid || chown(to, (uid_t)-1, source.st_gid) == 0) &&
           (mode == (target.st_mode & ALLPERMS) || chmod(to, mode) == 0) &&
           copy_attribute(from, to, "system.posix_acl_default");
}

bool directory_copy_group(const char *from, const char *to) {
    return copy_group_and_mode(from, to, S_ISGID) ||
           error_set_from_errno("cannot give %s the group of %s", to, from);
}

bool directory_copy_permissions(const char *from, const char *to) {
    return (copy_group_and_mode(from, to, ALLPERMS) &&
            copy_attribute(from, to, "system.posix_acl_access")) ||
           error_set_from_errno("cannot give %s the permissions of %s", to, from);
}

static int remove_entry(const char *path, const struct stat *status, int type,
                        struct FTW *traversal) {
    (void)status, (void)type, (void)traversal;
    return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

bool directory_remove(const char *path) {
    /* A task that is being stopped may still add a file. */
    for (int attempt = 0; attempt < MAX_REMOVE_ATTEMPTS; attempt++) {
        if (nftw(path, remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS) == 0 ||
            errno == ENOENT)
            return true;
        if (errno != ENOTEMPTY)
            break;
    }
    return error_set_from_errno("cannot remove %s", path);
}

bool directory_resolve_path(const char *path, byte_buffer *resolved) {
    char *real_path = realpath(path, nullptr);
    if (!real_path)
        return error_set_from_errno("cannot find %s", path);
    byte_buffer_append(resolved, real_path, strlen(real_path));
    free(real_path);
    return true;
}

struct directory_lock {
    char *directory;
    char *file;
    int descriptor;
};

static void free_lock(directory_lock *lock) {
    if (lock->descriptor >= 0)
        close(lock->descriptor);
    free(lock->directory);
    free(lock->file);
    free(lock);
}

static bool acquire_lock(directory_lock *lock) {
    if (!create_directory(lock->directory, S_IRWXU))
        return false;
    struct stat directory;
    if (lstat(lock->directory, &directory) != 0 || !S_ISDIR(directory.st_mode))
        return error_set(ERROR_INPUT, "%s is in the way; remove it", lock->directory);
    lock->descriptor = open(lock->file, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (lock->descriptor < 0)
        return error_set_from_errno("cannot create %s", lock->file);

    /* Some cluster file systems do not support flock; the save then proceeds unlocked. */
    bool is_locked = flock(lock->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    struct stat file;
    if (is_locked || fstat(lock->descriptor, &file) != 0 || file.st_nlink == 0)
        return error_set(ERROR_INPUT, "another save is using %s; wait for it to end",
                         lock->directory);
    return file.st_uid == directory.st_uid ||
           error_set(ERROR_INPUT, "%s is another user's; remove it", lock->directory);
}

directory_lock *directory_lock_acquire(const char *path) {
    directory_lock *lock = NEW(directory_lock);
    *lock = (directory_lock){memory_format("%s", path), memory_format("%s/lock", path), -1};
    if (acquire_lock(lock))
        return lock;
    (void)rmdir(path);
    free_lock(lock);
    return nullptr;
}

void directory_lock_release(directory_lock *lock) {
    (void)unlink(lock->file);
    close(lock->descriptor); /* on NFS, an open file would block the rmdir */
    lock->descriptor = -1;
    (void)rmdir(lock->directory);
    free_lock(lock);
}

uint64_t directory_generate_unique_id() {
    return (uint64_t)arc4random() << 32 | arc4random();
}
