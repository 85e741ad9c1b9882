#include "ui/http_library.h"

#include "base/error.h"

#include <dlfcn.h>

static http_library library;

static bool resolve_symbols(void *handle) {
    bool found = true;
#define FIND(name) found = found && (library.name = dlsym(handle, "evhttp_" #name)) != nullptr;
    HTTP_FUNCTIONS(FIND)
#undef FIND
    return found;
}

const http_library *http_library_load() {
    void *handle = dlopen("libevent_extra-2.1.so.7", RTLD_NOW | RTLD_LOCAL);
    if (!handle || !resolve_symbols(handle)) {
        error_set(ERROR_INPUT, "the web UI needs Debian's libevent-extra-2.1-7: %s", dlerror());
        return nullptr;
    }
    return &library;
}
