/* The process's one Lua state. */
#pragma once

#include "base/prelude.h"

#include <lua.h>

/* Creates a state with the standard libraries, a searcher for embedded modules and a Ctrl-C hook.
 * Returns nullptr if out of memory. */
NODISCARD lua_State *lua_state_create();
