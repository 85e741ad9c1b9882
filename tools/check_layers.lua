--- Checks the imports of C and Lua source against a layer table.
---
---     luajit tools/check_layers.lua LAYER_TABLE.lua
---
--- Prints `file:line: message` for each import of a later layer and for each import cycle, between
--- files or between directories, and then exits with status 1. An import is a C `#include "..."`
--- or a Lua `require` of a string literal. Imports of files outside the tree are ignored.

---@class tools.SourceTree
---@field language "c"|"lua"
---@field root string The directory whose entries `layers` lists.
---@field search_path? string The directory that import names are relative to. Default: `root`.
---@field layers tools.Layer[] Lowest first.

---@class tools.Layer
---@field [integer] string Entries of `root`: directories, or files with their extension.
---@field imports? string[] The only entries of earlier layers that it may import. Default: all.

---@class tools.Import
---@field from string The path of the importing file.
---@field line integer
---@field to string The path of the imported file.

---@alias tools.Graph table<string, table<string, tools.Import>> One import for each edge.

local violation_count = 0

---@param location string
---@param format string
local function report_violation(location, format, ...)
  violation_count = violation_count + 1
  io.stderr:write(location, ": ", format:format(...), "\n")
end

---@param import tools.Import
---@return string
local function format_location(import)
  return ("%s:%d"):format(import.from, import.line)
end

---@param map table<string, any>
---@return string[]
local function sort_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

---@param list string[]
---@param value string
---@return boolean
local function contains_value(list, value)
  for _, item in ipairs(list) do
    if item == value then
      return true
    end
  end
  return false
end

--- Returns the index of the last byte of the quoted string that starts at `start`.
---@param source string
---@param start integer
---@return integer
local function find_string_end(source, start)
  local delimiters = "[\\" .. source:sub(start, start) .. "]"
  local index = source:find(delimiters, start + 1)
  while index and source:sub(index, index) == "\\" do
    index = source:find(delimiters, index + 2)
  end
  return index or #source
end

--- Patterns are anchored, and are tried at each byte that `token_start` matches. `imports` capture
--- the imported name last. `other_tokens` match comments and whatever else cannot hold an import.
local LANGUAGES = {}

LANGUAGES.c = {
  file_pattern = "%.[ch]$",
  token_start = "[#/\"'%w_]",
  imports = { '^#%s*include%s*(["<])([^">\n]+)[">]' },
  other_tokens = { "^/%*.-%*/", "^//[^\n]*", "^%d[%w_']*", "^[%w_]+" },
  list_candidates = function(name, importer, search_path)
    return { importer:match("^.*/") .. name, search_path .. "/" .. name }
  end,
}

LANGUAGES.lua = {
  file_pattern = "%.lua$",
  token_start = "[-%[\"'%w_]",
  imports = {
    -- The comma is that of `pcall(require, "name")`.
    "^require%s*[(,]?%s*([\"'])([^\"'\n]+)%1",
    "^require%s*[(,]?%s*%[(=*)%[(.-)%]%1%]",
  },
  other_tokens = { "^%-%-%[(=*)%[.-%]%1%]", "^%-%-[^\n]*", "^%[(=*)%[.-%]%1%]", "^[%w_]+" },
  list_candidates = function(name, _, search_path)
    local stem = search_path .. "/" .. name:gsub("%.", "/")
    return { stem .. ".lua", stem .. "/init.lua" }
  end,
}

--- Returns the index of the last byte of the token at `start`, which is not an import.
---@param language table
---@param source string
---@param start integer
---@return integer
local function find_token_end(language, source, start)
  if source:find("^[\"']", start) then
    return find_string_end(source, start)
  end
  for _, pattern in ipairs(language.other_tokens) do
    local _, last = source:find(pattern, start)
    if last then
      return last
    end
  end
  return start
end

--- Removes the `.` and `..` components of `path`.
---@param path string
---@return string
local function normalize_path(path)
  local components = {}
  for component in path:gmatch("[^/]+") do
    if component == ".." and #components > 0 then
      components[#components] = nil
    elseif component ~= "." then
      components[#components + 1] = component
    end
  end
  return table.concat(components, "/")
end

---@param tree tools.SourceTree
---@return table<string, true> paths
local function list_files(tree)
  local paths = {}
  local pipe = assert(io.popen(("find '%s' -type f"):format(tree.root)))
  for path in pipe:lines() do
    paths[path] = path:find(LANGUAGES[tree.language].file_pattern) and true or nil
  end
  pipe:close()
  return paths
end

--- Appends to `imports` those of the file `path` that resolve to one of `files`.
---@param imports tools.Import[]
---@param tree tools.SourceTree
---@param path string
---@param files table<string, true>
local function collect_imports(imports, tree, path, files)
  local language, search_path = LANGUAGES[tree.language], tree.search_path or tree.root
  local file = assert(io.open(path, "rb"))
  local source = file:read("*a")
  file:close()

  local function add_import(name, offset)
    for _, candidate in ipairs(language.list_candidates(name, path, search_path)) do
      local target = normalize_path(candidate)
      if files[target] then
        local _, newline_count = source:sub(1, offset):gsub("\n", "")
        imports[#imports + 1] = { from = path, line = newline_count + 1, to = target }
        return
      end
    end
  end

  local start = source:find(language.token_start)
  while start do
    local last
    for _, pattern in ipairs(language.imports) do
      local _, match_end, _, name = source:find(pattern, start)
      if name then
        add_import(name, start)
        last = match_end
      end
    end
    last = last or find_token_end(language, source, start)
    start = source:find(language.token_start, last + 1)
  end
end

---@param tree tools.SourceTree
---@param files table<string, true>
---@param imports tools.Import[]
local function check_layer_order(tree, files, imports)
  local function get_entry(path)
    return path:match("[^/]+", #tree.root + 2)
  end

  local layer_indexes, used_entries = {}, {}
  for index, layer in ipairs(tree.layers) do
    for _, entry in ipairs(layer) do
      layer_indexes[entry] = index
    end
  end
  for _, path in ipairs(sort_keys(files)) do
    local entry = get_entry(path)
    if not layer_indexes[entry] and not used_entries[entry] then
      report_violation(path, "%s is in no layer; add it to %s", entry, arg[1])
    end
    used_entries[entry] = true
  end
  for _, entry in ipairs(sort_keys(layer_indexes)) do
    if not used_entries[entry] then
      report_violation(arg[1], "%s/%s has no %s source", tree.root, entry, tree.language)
    end
  end

  for _, import in ipairs(imports) do
    local from, to = get_entry(import.from), get_entry(import.to)
    local from_index, to_index = layer_indexes[from], layer_indexes[to]
    if from_index and to_index and from_index ~= to_index then
      local allowed = tree.layers[from_index].imports
      if to_index > from_index then
        local format = "%s (layer %d) imports %s, which is in the later layer %d"
        report_violation(format_location(import), format, from, from_index, import.to, to_index)
      elseif allowed and not contains_value(allowed, to) then
        local format = "%s imports %s, but outside its layer it may import only %s"
        local allowed_list = table.concat(allowed, ", ")
        report_violation(format_location(import), format, from, import.to, allowed_list)
      end
    end
  end
end

--- Returns the two directories in which the paths of an import diverge, so that a subdirectory's
--- imports count as its parent's too. `a/*` stands for the files directly in `a`, as distinct from
--- its subdirectories. Returns nothing if both files are in one directory.
---@param import tools.Import
---@return string? from
---@return string? to
local function get_directory_edge(import)
  local prefix = ""
  while true do
    local from = import.from:match("^[^/]+/", #prefix + 1)
    local to = import.to:match("^[^/]+/", #prefix + 1)
    if from ~= to then
      return prefix .. (from and from:sub(1, -2) or "*"), prefix .. (to and to:sub(1, -2) or "*")
    elseif not from then
      return
    end
    prefix = prefix .. from
  end
end

---@param import tools.Import
---@return string from
---@return string to
local function get_file_edge(import)
  return import.from, import.to
end

--- Reports one cycle for each back edge of a depth-first search, with the import behind each edge.
---@param imports tools.Import[]
---@param node_kind string
---@param get_edge fun(import: tools.Import): string?, string?
local function check_cycles(imports, node_kind, get_edge)
  local graph = {} ---@type tools.Graph
  for _, import in ipairs(imports) do
    local from, to = get_edge(import)
    if from then
      graph[from] = graph[from] or {}
      graph[from][to] = graph[from][to] or import
    end
  end

  local stack, stack_indexes, visited = {}, {}, {}

  local function report_cycle(first_index)
    local nodes, details = { unpack(stack, first_index) }, {}
    nodes[#nodes + 1] = nodes[1]
    local import
    for index = 1, #nodes - 1 do
      import = graph[nodes[index]][nodes[index + 1]]
      details[index] = ("\n  %s imports %s"):format(format_location(import), import.to)
    end
    local cycle = table.concat(nodes, " -> ") .. table.concat(details)
    report_violation(format_location(import), "import cycle between %s: %s", node_kind, cycle)
  end

  local function visit_node(node)
    if stack_indexes[node] then
      report_cycle(stack_indexes[node])
    elseif not visited[node] then
      visited[node] = true
      stack[#stack + 1] = node
      stack_indexes[node] = #stack
      for _, successor in ipairs(sort_keys(graph[node] or {})) do
        visit_node(successor)
      end
      stack[#stack], stack_indexes[node] = nil, nil
    end
  end

  for _, node in ipairs(sort_keys(graph)) do
    visit_node(node)
  end
end

for _, tree in ipairs(dofile(assert(arg[1], "usage: check_layers.lua LAYER_TABLE.lua"))) do
  local files, imports = list_files(tree), {}
  for _, path in ipairs(sort_keys(files)) do
    collect_imports(imports, tree, path, files)
  end
  check_layer_order(tree, files, imports)
  check_cycles(imports, "directories", get_directory_edge)
  check_cycles(imports, "files", get_file_edge)
end
os.exit(violation_count == 0 and 0 or 1)
