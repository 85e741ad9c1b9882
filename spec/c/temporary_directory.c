#include "temporary_directory.h"

#include "io/file_listing.h"

#include "base/memory.h"

#include <fcntl.h>
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static char *directory;
static char *original_directory;

int temporary_directory_enter(void **state) {
    (void)state;
    const char *parent = getenv("TMPDIR");
    original_directory = getcwd(nullptr, 0);
    directory = memory_format("%s/sinter-test.XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(directory) ? chdir(directory) : -1;
}

static uint32_t visit_files(int (*visit)(const char *path)) {
    glob_t found = {};
    (void)glob("*", 0, nullptr, &found);
    uint32_t count = (uint32_t)found.gl_pathc;
    for (uint32_t i = 0; visit && i < count; i++)
        assert_int_equal(visit(found.gl_pathv[i]), 0);
    globfree(&found);
    return count;
}

int temporary_directory_leave(void **state) {
    (void)state;
    visit_files(unlink);
    int status = chdir(original_directory) || rmdir(directory);
    free(directory);
    free(original_directory);
    return status;
}

uint32_t temporary_directory_count_files() {
    return visit_files(nullptr);
}

void temporary_directory_write_file(const char *path, const void *bytes, size_t size) {
    (void)unlink(path);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    assert_int_equal(write(descriptor, bytes, size), size);
    assert_int_equal(close(descriptor), 0);
}

byte_buffer temporary_directory_read_file(const char *path) {
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    size_t size = (size_t)status.st_size;
    byte_buffer bytes = {};
    int descriptor = open(path, O_RDONLY);
    assert_int_equal(read(descriptor, byte_buffer_reserve(&bytes, size), size), size);
    assert_int_equal(close(descriptor), 0);
    bytes.size = size;
    return bytes;
}

file_info temporary_directory_describe_file(const char *path) {
    file_entry entry;
    assert_true(file_inspect(path, &entry));
    return (file_info){path, entry.size, entry.version};
}
