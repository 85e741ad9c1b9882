/* Identifies the build. Messages are raw structs, so all hosts must run the same build. */
#pragma once

#include "base/ffi.h"

/* Returns the executable's GNU build id, a hash of its contents, in hexadecimal. */
const char *build_id_get();
