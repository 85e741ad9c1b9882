/* The monotonic clock. */
#pragma once

#include "base/ffi.h"

/* Returns monotonic time in seconds, from an unspecified origin before the process started. */
double clock_get_seconds();
