/* A header that includes this one directly is exported to Lua: the build preprocesses all such
 * headers into the declarations that `sinter.util.core` gives to the FFI. They may include no
 * system header and define no inline function, and their constants are enums. The FFI also rejects
 * constexpr, typed enums, static_assert and attributes, there and in the headers they include.
 *
 * A header named NAME_ffi.h includes only base/prelude.h, and follows the same rules. Its
 * declarations become the module `sinter.declarations.NAME`, which start-up does not load. */
#pragma once

#include "base/prelude.h"
