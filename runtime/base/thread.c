#include "base/thread.h"

#include <errno.h>
#include <signal.h>

bool thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument) {
    sigset_t all_signals, previous_mask;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask);
    int error_number = pthread_create(thread, nullptr, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
    errno = error_number;
    return error_number == 0;
}
