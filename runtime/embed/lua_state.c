#include "embed/lua_state.h"

#include "base/interrupt.h"
#include "embed/embedded_files.h"
#include "embed/lua_heap.h"

#include <lauxlib.h>
#include <lualib.h>
#include <string.h>

static lua_State *main_state;

static int search_embedded(lua_State *lua) {
    const char *name = luaL_checkstring(lua, 1);
    const embedded_file *file = embedded_file_find(name);
    if (!file)
        lua_pushfstring(lua, "\n\tno module '%s' in sinter", name);
    else if (luaL_loadbuffer(lua, file->data, file->size, name) != 0)
        lua_error(lua);
    return 1;
}

/* Inserts search_embedded at index 2 of package.loaders, after the package.preload searcher. */
static void install_searcher(lua_State *lua) {
    lua_getglobal(lua, "package");
    lua_getfield(lua, -1, "loaders");
    for (int i = (int)lua_objlen(lua, -1); i >= 2; i--) {
        lua_rawgeti(lua, -1, i);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_pushcfunction(lua, search_embedded);
    lua_rawseti(lua, -2, 2);
    lua_pop(lua, 2);
}

/* Returns "file:line" of the innermost frame outside Sinter's own modules. Every API call needs it,
 * and `debug.getinfo` would allocate a large table per frame. */
static int get_call_site(lua_State *lua) {
    static const char internal_prefix[] = "@sinter/";
    lua_Debug frame;
    for (int level = 1; lua_getstack(lua, level, &frame); level++) {
        lua_getinfo(lua, "Sl", &frame);
        if (frame.currentline > 0 &&
            strncmp(frame.source, internal_prefix, strlen(internal_prefix)) != 0) {
            const char *file = frame.source[0] == '@' ? frame.source + 1 : frame.short_src;
            lua_pushfstring(lua, "%s:%d", file, frame.currentline);
            return 1;
        }
    }
    lua_pushliteral(lua, "?");
    return 1;
}

static void install_call_site(lua_State *lua) {
    lua_getfield(lua, LUA_REGISTRYINDEX, "_LOADED");
    lua_pushcfunction(lua, get_call_site);
    lua_setfield(lua, -2, "sinter.site");
    lua_pop(lua, 1);
}

/* An asynchronous error in the driver would leave a job's state inconsistent, so the driver polls
 * for Ctrl-C at safe points instead. */
static bool is_uninterruptible(lua_State *lua, lua_Debug *frame) {
    static const char driver_prefix[] = "@sinter/driver/";
    lua_getinfo(lua, "S", frame);
    return strncmp(frame->source, driver_prefix, strlen(driver_prefix)) == 0 ||
           strcmp(frame->source, "@sinter/util/core.lua") == 0 ||
           strcmp(frame->source, "@sinter/util/interrupt.lua") == 0;
}

static void raise_interrupt(lua_State *lua, lua_Debug *frame) {
    if (is_uninterruptible(lua, frame))
        return;
    lua_sethook(lua, nullptr, 0, 0);
    lua_getfield(lua, LUA_REGISTRYINDEX, "_LOADED");
    lua_getfield(lua, -1, "sinter.util.interrupt");
    lua_getfield(lua, -1, "check");
    lua_call(lua, 0, 0);
    lua_pop(lua, 2);
}

/* lua_sethook is the only Lua API function that a signal handler may call. */
static void install_interrupt_hook() {
    lua_sethook(main_state, raise_interrupt, LUA_MASKCOUNT, 1);
}

/* By default the heap doubles between GC cycles, or more with large objects, so garbage alone could
 * reach the limit. These lua_gc calls only set fields, which is safe inside an allocation. */
static void tune_collector(bool is_under_pressure) {
    enum {
        PRESSURE_PAUSE = 110,
        FULL_CYCLE_STEP_MULTIPLIER = 0
    };
    static int default_pause;
    static int default_step_multiplier;
    default_pause =
        lua_gc(main_state, LUA_GCSETPAUSE, is_under_pressure ? PRESSURE_PAUSE : default_pause);
    default_step_multiplier =
        lua_gc(main_state, LUA_GCSETSTEPMUL,
               is_under_pressure ? FULL_CYCLE_STEP_MULTIPLIER : default_step_multiplier);
    if (is_under_pressure)
        lua_gc(main_state, LUA_GCRESTART, 0);
}

/* Nearly all start-up allocations stay live, so the first GC cycle is delayed. LUA_GCRESTART with
 * -1 sets the next threshold from the pause, which is a percentage of the heap size. */
static void delay_first_collection(lua_State *lua) {
    constexpr int FIRST_CYCLE_KILOBYTES = 3072;
    int pause = 100 * FIRST_CYCLE_KILOBYTES / lua_gc(lua, LUA_GCCOUNT, 0);
    int default_pause = lua_gc(lua, LUA_GCSETPAUSE, pause);
    lua_gc(lua, LUA_GCRESTART, -1);
    lua_gc(lua, LUA_GCSETPAUSE, default_pause);
}

lua_State *lua_state_create() {
    lua_heap_enable_huge_pages();
    main_state = lua_newstate(lua_heap_allocate, nullptr);
    if (!main_state)
        return nullptr;
    delay_first_collection(main_state);
    luaL_openlibs(main_state);
    install_searcher(main_state);
    install_call_site(main_state);
    interrupt_set_listener(install_interrupt_hook);
    lua_heap_set_listener(tune_collector);
    return main_state;
}
