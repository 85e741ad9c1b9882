#include "io/s3/libraries.h"

#include "base/error.h"

#include <dlfcn.h>

s3_library_functions s3_libraries;

typedef struct symbol {
    const char *name;
    void **address;
} symbol;

#define SYMBOL(name) {#name, (void **)&s3_libraries.name},

/* `symbols` ends with a zeroed entry. */
static bool load_library(const char *file_name, const char *package, const symbol *symbols) {
    void *library = dlopen(file_name, RTLD_NOW | RTLD_LOCAL);
    bool loaded = library != nullptr;
    for (; loaded && symbols->name; symbols++) {
        *symbols->address = dlsym(library, symbols->name);
        loaded = *symbols->address != nullptr;
    }
    return loaded || error_set(ERROR_INPUT, "s3:// paths need %s (Debian's %s): %s", file_name,
                               package, dlerror());
}

bool s3_libraries_load() {
    static const symbol curl[] = {S3_CURL_FUNCTIONS(SYMBOL){}};
    static const symbol crypto[] = {S3_CRYPTO_FUNCTIONS(SYMBOL){}};
    static const symbol expat[] = {S3_EXPAT_FUNCTIONS(SYMBOL){}};
    /* libcurl is first, so that it selects the libcrypto that it was built with. */
    return load_library("libcurl.so.4", "libcurl4", curl) &&
           load_library("libcrypto.so.3", "libssl3", crypto) &&
           load_library("libexpat.so.1", "libexpat1", expat);
}
