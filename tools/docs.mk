# `make docs` writes the API reference from the LuaCATS comments.
.PHONY: docs

docs:
	@luajit -e 'io.write(require("tools.reference").render_markdown())' >docs/api.md
