#include "base/child_process.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void add_descriptor_actions(posix_spawn_file_actions_t *actions, const int *descriptors) {
    for (int i = 0; i < CHILD_DESCRIPTOR_COUNT; i++) {
        if (descriptors[i] >= 0)
            posix_spawn_file_actions_adddup2(actions, descriptors[i], i);
        else
            posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0);
    }
    posix_spawn_file_actions_addclosefrom_np(actions, CHILD_DESCRIPTOR_COUNT);
}

pid_t child_process_start(const char *program, const char *const *arguments,
                          const int descriptors[CHILD_DESCRIPTOR_COUNT]) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    add_descriptor_actions(&actions, descriptors);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

    pid_t child = 0;
    int error_number =
        posix_spawnp(&child, program, &actions, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error_number == 0)
        return child;
    errno = error_number;
    error_set_from_errno("cannot start %s", arguments[0]);
    return 0;
}

void child_process_kill(pid_t child) {
    kill(-child, SIGKILL);
    kill(child, SIGKILL); /* in case it has left its group */
}

int child_process_wait(pid_t child) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
}

static void kill_own_group(int signal_number) {
    (void)signal_number;
    kill(0, SIGKILL);
}

void child_process_exit_with_parent() {
    if (getpgrp() != getpid())
        return;
    (void)signal(SIGHUP, kill_own_group);
    prctl(PR_SET_PDEATHSIG, SIGHUP);
}
