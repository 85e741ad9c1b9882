#include "bench/command_timer.h"

#include "base/clock.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int READ_SIZE = 64 * 1024;
constexpr int PROC_FILE_SIZE = 4096;
constexpr int PROC_PATH_SIZE = 64;

/* Leaves `text` empty if the process has exited. */
static void read_proc_file(const char *path, char text[PROC_FILE_SIZE]) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = descriptor < 0 ? 0 : read(descriptor, text, PROC_FILE_SIZE - 1);
    text[MAX_OF(size, 0)] = '\0';
    if (descriptor >= 0)
        (void)close(descriptor);
}

static double read_peak_rss(long process) {
    static const char label[] = "VmHWM:";
    char path[PROC_PATH_SIZE];
    char status[PROC_FILE_SIZE];
    (void)snprintf(path, sizeof path, "/proc/%ld/status", process);
    read_proc_file(path, status);
    const char *line = strstr(status, label);
    return line ? strtod(line + strlen(label), nullptr) * 1024 : 0;
}

static double read_tree_peak_rss(long process) {
    char pattern[PROC_PATH_SIZE];
    glob_t threads = {};
    (void)snprintf(pattern, sizeof pattern, "/proc/%ld/task/*/children", process);
    (void)glob(pattern, GLOB_NOSORT, nullptr, &threads);

    double total = read_peak_rss(process);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char children[PROC_FILE_SIZE];
        read_proc_file(threads.gl_pathv[i], children);
        char *cursor = children;
        for (long child; (child = strtol(cursor, &cursor, 10)) > 0;)
            total += read_tree_peak_rss(child);
    }
    globfree(&threads);
    return total;
}

static bool spawn_command(const char *const *arguments, int output, pid_t *process) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    int error_number =
        posix_spawnp(process, arguments[0], &actions, nullptr, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return !error_number ||
           error_set(ERROR_INPUT, "cannot run %s: %s", arguments[0], strerror(error_number));
}

/* Returns false at end of file. A negative `timeout_milliseconds` waits indefinitely. */
static bool read_output(int descriptor, int timeout_milliseconds, byte_buffer *output) {
    if (poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, timeout_milliseconds) <= 0)
        return true;
    ssize_t count = read(descriptor, byte_buffer_reserve(output, READ_SIZE), READ_SIZE);
    output->size += (size_t)MAX_OF(count, 0);
    return count > 0 || (count < 0 && errno == EINTR);
}

/* Reads the output, sampling memory at intervals of 1/50 of the elapsed time. Returns the peak. */
static double read_and_sample_memory(int descriptor, pid_t process, byte_buffer *output) {
    double start = clock_get_seconds();
    double peak = 0;
    int interval_milliseconds = 1;
    while (read_output(descriptor, interval_milliseconds, output)) {
        double memory = read_tree_peak_rss(process);
        peak = MAX_OF(peak, memory);
        interval_milliseconds = 1 + (int)((clock_get_seconds() - start) * 1000 / 50);
    }
    return peak;
}

static bool wait_for_success(pid_t process, const char *name) {
    int status;
    while (waitpid(process, &status, 0) < 0) {
        if (errno != EINTR)
            return error_set_from_errno("cannot wait for %s", name);
    }
    if (WIFSIGNALED(status))
        return error_set(ERROR_INPUT, "%s was ended by signal %d", name, WTERMSIG(status));
    return status == 0 ||
           error_set(ERROR_INPUT, "%s exited with status %d", name, WEXITSTATUS(status));
}

bool command_timer_run(const char *const *arguments, bool sample_memory, byte_buffer *output,
                       command_metrics *result) {
    int pipe_descriptors[2];
    if (pipe2(pipe_descriptors, O_CLOEXEC) != 0)
        return error_set_from_errno("cannot run %s", arguments[0]);

    pid_t process;
    double start = clock_get_seconds();
    bool started = spawn_command(arguments, pipe_descriptors[1], &process);
    (void)close(pipe_descriptors[1]);
    result->peak_memory =
        started && sample_memory ? read_and_sample_memory(pipe_descriptors[0], process, output) : 0;
    while (read_output(pipe_descriptors[0], -1, output))
        continue;
    (void)close(pipe_descriptors[0]);

    bool succeeded = started && wait_for_success(process, arguments[0]);
    result->seconds = clock_get_seconds() - start;
    return succeeded;
}
