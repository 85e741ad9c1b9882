/* Handles Ctrl-C and the other signals that terminate a driver.
 *
 * Ctrl-C first sets a flag that Lua turns into an error, so that saves are aborted and reports
 * written. JIT-compiled code never polls the flag and a script may catch the error, so a forced
 * exit follows. Every exit on a signal removes the scratch directory. */
#pragma once

#include "base/ffi.h"

enum {
    INTERRUPT_EXIT_STATUS = 130
};

/* Installs the handlers. Signals other than SIGINT that are ignored, as under nohup, stay
 * ignored. */
void interrupt_install();

/* `listener` is called from the signal handler. */
void interrupt_set_listener(void (*listener)());

/* In a script, the forced exit follows Ctrl-C within a second. In an interactive session, it takes
 * three presses with no interrupt_consume between them. */
void interrupt_set_interactive(bool interactive);
bool interrupt_is_interactive();

bool interrupt_is_pending();

/* Clears the pending interrupt, and returns whether there was one. */
bool interrupt_consume();
