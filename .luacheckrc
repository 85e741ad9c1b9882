std = "luajit"
max_line_length = 100
self = false
exclude_files = { "build" }

files["jobs"] = { read_globals = { "sc", "sinter" } }
files["tools/chart.lua"] = { read_globals = { "sc", "sinter" } }
files["bench"] = { read_globals = { "sc", "sinter" } }
files["spec"] = { std = "+busted", read_globals = { "sc", "sinter" } }
