/* The local file system. A file's version is its modification time in nanoseconds. */
#include "base/error.h"
#include "base/fault.h"
#include "base/memory.h"
#include "io/file_system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Write-back starts after this many bytes, so that little is left for the final sync. */
constexpr int WRITE_BACK_SIZE = 2 << 20;

static uint64_t get_version(const struct stat *status) {
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

/* Fails with errno set. */
static bool inspect_at(int directory, const char *path, file_entry *entry) {
    struct stat status;
    if (fstatat(directory, path, &status, 0) != 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
    entry->kind = S_ISREG(status.st_mode)   ? FILE_REGULAR
                  : S_ISDIR(status.st_mode) ? FILE_DIRECTORY
                                            : FILE_STREAM;
    entry->size = (uint64_t)status.st_size;
    entry->version = get_version(&status);
    return true;
}

static bool local_inspect(const char *path, file_entry *entry) {
    return inspect_at(AT_FDCWD, path, entry) || error_set_from_errno("cannot read %s", path);
}

/* Fails with errno set. */
static bool add_entries(DIR *directory, const char *prefix, file_listing *listing) {
    int descriptor = dirfd(directory);
    if (descriptor < 0)
        return false;
    for (;;) {
        errno = 0;
        const struct dirent *item = readdir(directory);
        if (!item)
            return errno == 0;
        const char *name = item->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
            strncmp(name, prefix, strlen(prefix)) != 0)
            continue;
        file_entry entry = {.kind = FILE_MISSING};
        if (!inspect_at(descriptor, name, &entry))
            return false;
        file_listing_add(listing, name, &entry);
    }
}

static bool local_list(const char *path, const char *prefix, file_listing *listing) {
    DIR *directory = opendir(path);
    bool listed = (directory && add_entries(directory, prefix, listing)) ||
                  error_set_from_errno("cannot list %s", path);
    if (directory)
        closedir(directory);
    return listed;
}

typedef struct local_input {
    input_stream base;
    char *path;
    uint64_t size;
    uint64_t version;
    uint64_t position;
    int descriptor;
} local_input;

/* Called after each read, so that no data from a modified file is returned. */
static bool check_unchanged(const local_input *input) {
    struct stat status;
    if (fstat(input->descriptor, &status) != 0)
        return error_set_from_errno("cannot read %s", input->path);
    bool is_unchanged = (uint64_t)status.st_size == input->size &&
                        get_version(&status) == input->version && input->position <= input->size;
    return is_unchanged || file_report_change(input->path);
}

static bool local_read(input_stream *self, char *destination, size_t capacity, size_t *size) {
    local_input *input = (local_input *)self;
    *size = 0;
    while (*size < capacity) {
        ssize_t bytes_read = FAULT(input_read) ? -1
                                               : pread(input->descriptor, destination + *size,
                                                       capacity - *size, (off_t)input->position);
        if (bytes_read < 0 && errno == EINTR)
            continue;
        if (bytes_read < 0)
            return error_set_from_errno("cannot read %s", input->path);
        *size += (size_t)bytes_read;
        input->position += (uint64_t)bytes_read;
        if (bytes_read == 0 || input->position == input->size)
            break;
    }
    return check_unchanged(input);
}

static void local_close(input_stream *self) {
    local_input *input = (local_input *)self;
    close(input->descriptor);
    free(input->path);
    free(input);
}

static input_stream *local_open(const file_info *file, uint64_t start, uint64_t expected_end) {
    (void)expected_end;
    int descriptor = FAULT(input_open) ? -1 : open(file->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        error_set_from_errno("cannot open %s", file->path);
        return nullptr;
    }
    local_input *input = NEW(local_input);
    *input = (local_input){
        .base = {local_read, local_close},
        .path = memory_format("%s", file->path),
        .size = file->size,
        .version = file->version,
        .position = start,
        .descriptor = descriptor,
    };
    return &input->base;
}

typedef struct local_sink {
    file_sink base;
    char *path;
    off_t size;
    off_t written_back;
    int descriptor;
    bool finished;
} local_sink;

static bool local_write(file_sink *self, const char *data, size_t size) {
    local_sink *sink = (local_sink *)self;
    while (size > 0) {
        ssize_t bytes_written = FAULT(output_write) ? -1 : write(sink->descriptor, data, size);
        if (bytes_written < 0 && errno == EINTR)
            continue;
        if (bytes_written < 0)
            return error_set_from_errno("cannot write %s", sink->path);
        data += bytes_written;
        size -= (size_t)bytes_written;
        sink->size += bytes_written;
    }
    /* Writes back only complete chunks, since a write to a page under write-back blocks. */
    off_t ready_size = (sink->size - sink->written_back) / WRITE_BACK_SIZE * WRITE_BACK_SIZE;
    if (ready_size > 0)
        (void)sync_file_range(sink->descriptor, sink->written_back, ready_size,
                              SYNC_FILE_RANGE_WRITE);
    sink->written_back += ready_size;
    return true;
}

static bool local_finish(file_sink *self, byte_buffer *commit_token) {
    (void)commit_token;
    local_sink *sink = (local_sink *)self;
    sink->finished = !FAULT(output_sync) && fdatasync(sink->descriptor) == 0;
    return sink->finished || error_set_from_errno("cannot write %s", sink->path);
}

static void local_destroy(file_sink *self) {
    local_sink *sink = (local_sink *)self;
    close(sink->descriptor);
    if (!sink->finished)
        unlink(sink->path);
    free(sink->path);
    free(sink);
}

static file_sink *local_create(const char *path) {
    int descriptor =
        FAULT(output_create) ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0) {
        error_set_from_errno("cannot create %s", path);
        return nullptr;
    }
    local_sink *sink = NEW(local_sink);
    sink->base = (file_sink){local_write, local_finish, local_destroy};
    sink->path = memory_format("%s", path);
    sink->descriptor = descriptor;
    return &sink->base;
}

const file_system local_file_system = {local_inspect, local_list, local_open, local_create};
