/* Synchronous and background deletion of queued files. */
#include "supervisor/file_deleter.h"

#include <string.h>
#include <unistd.h>

constexpr int MAX_SYNCHRONOUS_DELETIONS = 100;

static void *delete_files(void *context) {
    byte_buffer *paths = context;
    for (size_t offset = 0; offset < paths->size; offset += strlen(paths->data + offset) + 1)
        (void)unlink(paths->data + offset);
    byte_buffer_free(paths);
    return nullptr;
}

static void join_thread(file_deleter *self) {
    if (self->has_thread)
        pthread_join(self->thread, nullptr);
    self->has_thread = false;
}

static void delete_in_background(file_deleter *self) {
    join_thread(self);
    self->in_progress = self->queued;
    self->queued = (byte_buffer){};
    self->has_thread = thread_start(&self->thread, delete_files, &self->in_progress);
    if (!self->has_thread)
        delete_files(&self->in_progress);
}

void file_deleter_add(file_deleter *self, const char *path) {
    byte_buffer_append(&self->queued, path, strlen(path) + 1);
    self->queued_count++;
}

void file_deleter_flush(file_deleter *self) {
    if (self->queued_count > MAX_SYNCHRONOUS_DELETIONS)
        delete_in_background(self);
    else
        delete_files(&self->queued);
    self->queued_count = 0;
}

void file_deleter_free(file_deleter *self) {
    join_thread(self);
    byte_buffer_free(&self->queued);
}
