--- The layers of the source, lowest first. tools/check_layers.lua enforces them.
---
--- A directory may import from its own layer and from earlier ones, but never in a cycle. A layer
--- with `imports` may use only those earlier directories. A subdirectory is in its parent's layer.
---@type tools.SourceTree[]
return {
  {
    language = "c",
    root = "runtime",
    layers = {
      { "base" },
      { "variant", "vector", "text" },
      { "expression", "io", "storage" },
      { "operators", "formats" },
      { "lineage", "scheduler", imports = { "base" } },
      { "ipc" },
      { "driver", "supervisor", "worker", "cluster", "embed" },
      { "ui", "repl", "bench", imports = { "base" } },
    },
  },
  {
    language = "lua",
    root = "lua/sinter",
    search_path = "lua",
    layers = {
      { "util", "text" },
      { "value", "bytecode", "lineage" },
      { "serializer", "expression", "analysis" },
      { "execution" },
      { "worker" },
      { "cluster", "driver", imports = { "util", "value", "lineage" } },
      { "plan", "datasource" },
      { "rdd" },
      { "init.lua" },
      { "diagnostics", "ui", "repl", "bench", "cli" },
      { "main.lua" },
    },
  },
}
