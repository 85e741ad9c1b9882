/* Background threads. */
#pragma once

#include "base/prelude.h"

#include <pthread.h>

/* Starts a thread with all signals blocked, so that Ctrl-C reaches the main thread. Sets errno on
 * failure. */
NODISCARD bool thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);
