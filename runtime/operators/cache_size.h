/* The working-set size above which operators prefetch before random access. */
#pragma once

#include "base/ffi.h"

enum {
    CORE_CACHE_BYTES = 512 * 1024 /* the approximate size of one core's private cache */
};
