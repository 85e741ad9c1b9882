# `make test-latest-luajit` runs the tests on conda-forge's LuaJIT, which is newer than Debian's.

.PHONY: check-luajit test-latest-luajit

check-luajit:
	@luajit -e 'dofile("lua/sinter/util/jit/version.lua").check_supported()'

# That LuaJIT does not search the directories where Debian installs busted and argparse.
test-latest-luajit: packages
	@prefix=$$(tools/conda-env luajit luajit) && \
	    PATH="$$prefix/bin:$$PATH" PKG_CONFIG_PATH="$$prefix/lib/pkgconfig" \
	    LUA_PATH=";;/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua" \
	    LUA_CPATH=";;/usr/lib/x86_64-linux-gnu/lua/5.1/?.so" \
	    $(MAKE) -s BUILD=build/latest-luajit LDFLAGS="-Wl,-rpath,$$prefix/lib" run-suites
