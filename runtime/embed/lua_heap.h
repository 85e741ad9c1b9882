/* The Lua heap: an allocator that tracks the allocated bytes, including garbage. */
#pragma once

#include "base/ffi.h"

/* Huge pages avoid most page faults. Call this before any allocation. */
void lua_heap_enable_huge_pages();

/* A lua_Alloc. */
NODISCARD void *lua_heap_allocate(void *context, void *memory, size_t old_size, size_t new_size);

/* Calls `on_exhausted` before the heap grows past `limit`. The callback must not return: LuaJIT
 * cannot collect inside an allocation, and may crash after a failed allocation. */
void lua_heap_set_limit(size_t limit, void (*on_exhausted)(size_t limit));

/* `listener` is called inside an allocation: with true when the heap exceeds 3/4 of its limit, and
 * with false when it then falls below 1/2. */
void lua_heap_set_listener(void (*listener)(bool is_under_pressure));
