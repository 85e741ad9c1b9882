#include "base/error.h"

#include "base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int MESSAGE_CAPACITY = 4096;

static thread_local error_kind last_kind;
static thread_local char last_message[MESSAGE_CAPACITY];

static void set_last_error(error_kind kind, const char *cause, const char *format,
                           va_list arguments) {
    char message[MESSAGE_CAPACITY];
    int size = vsnprintf(message, sizeof message, format, arguments);
    if (cause && size >= 0 && size < MESSAGE_CAPACITY)
        (void)snprintf(message + size, sizeof message - (size_t)size, ": %s", cause);
    memcpy(last_message, message, strlen(message) + 1);
    last_kind = kind;
}

bool error_set(error_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_last_error(kind, nullptr, format, arguments);
    va_end(arguments);
    return false;
}

bool error_set_from_errno(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_last_error(ERROR_IO, strerror(errno), format, arguments);
    va_end(arguments);
    return false;
}

void error_clear() {
    last_kind = ERROR_NONE;
    last_message[0] = '\0';
}

error_kind error_get_kind() {
    return last_kind;
}

const char *error_get_message() {
    return last_message;
}

saved_error error_save() {
    return (saved_error){last_kind, memory_format("%s", last_message)};
}

void error_restore(saved_error saved) {
    error_set(saved.kind, "%s", saved.message);
    free(saved.message);
}
