/* The entry point: creates the Lua state and runs `sinter.main`. */
#include "embed/lua_state.h"

#include <stdio.h>
#include <stdlib.h>

static int run_main(lua_State *lua) {
    char **arguments = lua_touserdata(lua, 1);
    lua_getglobal(lua, "require");
    lua_pushliteral(lua, "sinter.main");
    lua_call(lua, 1, 1);
    lua_newtable(lua);
    for (int i = 0; arguments[i]; i++) {
        lua_pushstring(lua, arguments[i]);
        lua_rawseti(lua, -2, i);
    }
    lua_call(lua, 1, 1);
    exit((int)lua_tointeger(lua, -1));
}

int main(int argument_count, char **arguments) {
    (void)argument_count;
    lua_State *lua = lua_state_create();
    if (lua)
        lua_cpcall(lua, run_main, (void *)arguments);
    const char *error_message = lua ? lua_tostring(lua, -1) : "out of memory";
    (void)fprintf(stderr, "sinter: %s\n", error_message ? error_message : "stopped by an error");
    return EXIT_FAILURE;
}
