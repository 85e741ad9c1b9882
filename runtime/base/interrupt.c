#include "base/interrupt.h"

#include "base/scratch_directory.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <unistd.h>

constexpr int GRACE_MICROSECONDS = 700 * 1000;
constexpr int FORCED_EXIT_INTERRUPT_COUNT = 3;

static atomic_int pending_count;
static volatile sig_atomic_t is_interactive;
static volatile sig_atomic_t is_in_grace_period;
static void (*interrupt_listener)();

static void install_handler(int signal_number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler};
    sigaction(signal_number, &action, nullptr);
}

static void force_exit(int signal_number) {
    (void)signal_number;
    scratch_directory_remove();
    _exit(INTERRUPT_EXIT_STATUS);
}

static void terminate_with_signal(int signal_number) {
    scratch_directory_remove();
    install_handler(signal_number, SIG_DFL);
    (void)raise(signal_number);
}

static void start_grace_period() {
    is_in_grace_period = true;
    install_handler(SIGALRM, force_exit);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = GRACE_MICROSECONDS}, nullptr);
}

static void handle_interrupt(int signal_number) {
    int saved_errno = errno;
    if (++pending_count >= FORCED_EXIT_INTERRUPT_COUNT)
        force_exit(signal_number);
    if (!is_interactive && !is_in_grace_period)
        start_grace_period();
    if (interrupt_listener)
        interrupt_listener();
    errno = saved_errno;
}

static void install_unless_ignored(int signal_number, void (*handler)(int)) {
    struct sigaction current;
    if (sigaction(signal_number, nullptr, &current) == 0 && current.sa_handler != SIG_IGN)
        install_handler(signal_number, handler);
}

void interrupt_install() {
    static const int fatal_signals[] = {SIGHUP, SIGPIPE, SIGTERM};
    install_handler(SIGINT, handle_interrupt);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        install_unless_ignored(fatal_signals[i], terminate_with_signal);
}

void interrupt_set_listener(void (*listener)()) {
    interrupt_listener = listener;
}

void interrupt_set_interactive(bool interactive) {
    is_interactive = interactive;
}

bool interrupt_is_interactive() {
    return is_interactive;
}

bool interrupt_is_pending() {
    return pending_count > 0;
}

bool interrupt_consume() {
    return atomic_exchange(&pending_count, 0) > 0;
}
