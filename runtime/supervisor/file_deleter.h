/* Deletes files. A large batch runs on a background thread, because it could block the event loop,
 * and so jobs and heartbeats, for minutes. */
#pragma once

#include "base/bytes.h"
#include "base/thread.h"

/* A zero-initialised deleter is idle. It must not be moved while its thread runs. */
typedef struct file_deleter {
    byte_buffer queued; /* NUL-terminated paths */
    size_t queued_count;
    byte_buffer in_progress; /* paths owned by the thread */
    pthread_t thread;
    bool has_thread;
} file_deleter;

void file_deleter_add(file_deleter *self, const char *path);

/* Deletes the queued files, in the background if the batch is large. A large batch first waits for
 * the previous large batch, which bounds the backlog. */
void file_deleter_flush(file_deleter *self);

/* Waits until all flushed files are deleted. */
void file_deleter_free(file_deleter *self);
