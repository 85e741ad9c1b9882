/* Local directory operations, from which a save builds its commit protocol. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"

/* Durably creates a directory and its missing parents. Succeeds if it exists. */
NODISCARD bool directory_create(const char *path);

/* Makes a directory's entries durable. */
NODISCARD bool directory_sync(const char *path);

/* Renames a file or a directory. */
NODISCARD bool directory_move(const char *from, const char *to);

/* Atomically swaps two directories. If the file system cannot, succeeds without a change and sets
 * `*is_supported` to false. */
NODISCARD bool directory_exchange(const char *first, const char *second, bool *is_supported);

/* Creates `to` as a hard link to the file `from`, or as a durable copy if it cannot be linked. */
NODISCARD bool directory_link_file(const char *from, const char *to);

/* Gives the directory `to` what new files inherit from the directory `from`: its group, its
 * set-group-ID bit and its default ACL. */
NODISCARD bool directory_copy_group(const char *from, const char *to);

/* Gives the directory `to` the group, mode and ACLs of the directory `from`. */
NODISCARD bool directory_copy_permissions(const char *from, const char *to);

/* Removes a directory recursively, without following symbolic links. Succeeds if it is missing. */
NODISCARD bool directory_remove(const char *path);

/* Appends the canonical absolute form of `path`, which must exist, to `resolved`. */
NODISCARD bool directory_resolve_path(const char *path, byte_buffer *resolved);

/* An exclusive lock on a working directory. It is released at the latest when the process exits. */
typedef struct directory_lock directory_lock;

/* Creates the directory with mode 0700 if it is missing, and locks it. Fails if it is already
 * locked or belongs to another user. */
directory_lock *directory_lock_acquire(const char *path);

/* Also removes the directory if it is otherwise empty. */
void directory_lock_release(directory_lock *lock);

/* Returns 64 random bits, for names that must be unique across processes and machines. */
uint64_t directory_generate_unique_id();
