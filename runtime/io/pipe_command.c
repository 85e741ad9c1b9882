#include "io/pipe_command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"

constexpr int CLOSED = -1;
constexpr int EXIT_EXEC_FAILED = 127;
constexpr int OUTPUT_CHUNK_SIZE = 64 << 10;

struct pipe_command {
    pid_t pid; /* 0 once the child has been reaped */
    int to_child;
    int from_child;
    char output[OUTPUT_CHUNK_SIZE];
};

static void close_descriptor(int *descriptor) {
    if (*descriptor != CLOSED)
        close(*descriptor);
    *descriptor = CLOSED;
}

[[noreturn]] static void exec_child(const char *const *arguments, const char *const *variables,
                                    int input, int output) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    for (; *variables; variables++)
        putenv((char *)*variables);
    if (dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0)
        execvp(arguments[0], (char *const *)arguments);
    dprintf(STDERR_FILENO, "sinter: cannot run %s: %s\n", arguments[0], strerror(errno));
    _exit(EXIT_EXEC_FAILED);
}

pipe_command *pipe_command_start(const char *const *arguments, const char *const *variables) {
    signal(SIGPIPE, SIG_IGN);
    int input[2] = {CLOSED, CLOSED}, output[2] = {CLOSED, CLOSED};
    pid_t pid = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid == 0)
        exec_child(arguments, variables, input[0], output[1]);
    if (pid < 0)
        error_set_from_errno("cannot start the command");
    close_descriptor(&input[0]);
    close_descriptor(&output[1]);

    pipe_command *child = NEW(pipe_command);
    child->to_child = input[1];
    child->from_child = output[0];
    if (pid < 0) {
        pipe_command_destroy(child);
        return nullptr;
    }
    child->pid = pid;
    fcntl(child->to_child, F_SETFL, O_NONBLOCK);
    return child;
}

static int wait_for_exit(pipe_command *child) {
    int status = 0;
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    child->pid = 0;
    return status;
}

static bool check_exit(pipe_command *child) {
    int status = wait_for_exit(child);
    if (WIFSIGNALED(status))
        return error_set(ERROR_INPUT, "the command was killed by signal %d", WTERMSIG(status));
    if (WEXITSTATUS(status) != 0)
        return error_set(ERROR_INPUT, "the command exited with status %d", WEXITSTATUS(status));
    return true;
}

/* A child such as `head` may close stdin early. The remaining input is then dropped. */
static bool write_input(pipe_command *child, const char *input, size_t size,
                        size_t *consumed_size) {
    ssize_t written = write(child->to_child, input, size);
    if (written >= 0)
        *consumed_size = (size_t)written;
    else if (errno == EPIPE)
        *consumed_size = size;
    else if (errno != EAGAIN && errno != EINTR)
        return error_set_from_errno("cannot write to the command");
    return true;
}

static bool read_output(pipe_command *child, slice *output) {
    ssize_t size = read(child->from_child, child->output, sizeof child->output);
    if (size > 0)
        *output = (slice){child->output, (uint32_t)size};
    else if (size == 0)
        close_descriptor(&child->from_child);
    else if (errno != EINTR)
        return error_set_from_errno("cannot read from the command");
    return true;
}

bool pipe_command_exchange(pipe_command *child, const char *input, size_t size,
                           pipe_command_progress *progress) {
    *progress = (pipe_command_progress){};
    if (size == 0)
        close_descriptor(&child->to_child);
    if (child->to_child == CLOSED && child->from_child == CLOSED) {
        progress->has_exited = true;
        return child->pid == 0 || check_exit(child);
    }

    struct pollfd descriptors[] = {{.fd = child->to_child, .events = POLLOUT},
                                   {.fd = child->from_child, .events = POLLIN}};
    if (poll(descriptors, COUNT_OF(descriptors), -1) < 0)
        return errno == EINTR || error_set_from_errno("cannot wait for the command");
    if (descriptors[0].revents && !write_input(child, input, size, &progress->consumed_size))
        return false;
    return !descriptors[1].revents || read_output(child, &progress->output);
}

void pipe_command_destroy(pipe_command *child) {
    close_descriptor(&child->to_child);
    close_descriptor(&child->from_child);
    if (child->pid != 0) {
        kill(child->pid, SIGKILL);
        wait_for_exit(child);
    }
    free(child);
}
