--- Writes the C source that embeds files in the executable, and the blob that it includes.
---
---     luajit tools/embed.lua OUTPUT.c DECLARATIONS FILE...
---
--- A Lua file becomes bytecode under its module name, and a preprocessed `NAME_ffi.h` becomes the
--- module `sinter.declarations.NAME`. Any other file keeps its path below `lua/`.
local output, declarations = arg[1], arg[2]
local blob_path = output:gsub("%.c$", ".bin")

---@param path string
---@return string
local function read_file(path)
  local file = assert(io.open(path, "rb"))
  local content = file:read("*a")
  file:close()
  return content
end

---@param path string
---@param content string
local function write_file(path, content)
  local file = assert(io.open(path, "wb"))
  assert(file:write(content))
  assert(file:close())
end

---@param source string
---@param path string
---@return string
local function compile_chunk(source, path)
  return string.dump(assert(loadstring(source, "@" .. path)))
end

--- Every process parses the declarations at start-up, and the FFI ignores parameter names.
---@param parameters string A parameter list, including its parentheses.
---@return string
local function strip_parameter_names(parameters)
  return (parameters:gsub("([%w_] %**)[%a_][%w_]*([,)])", "%1%2"))
end

--- Returns the bytecode of a module whose value is the preprocessed header at `path`.
---@param path string
---@return string
local function compile_declarations(path)
  local compact = read_file(path):gsub("#pragma[^\n]*", ""):gsub("%s+", " ")
  compact = compact:gsub("%b()", strip_parameter_names)
  return compile_chunk(("return %q"):format(compact), "sinter/declarations.lua")
end

local contents = { ["sinter.declarations"] = compile_declarations(declarations) }
for i = 3, #arg do
  local path = arg[i]:gsub("^[^/]*/", "")
  local module = path:match("^(.*)/init%.lua$") or path:match("^(.*)%.lua$")
  local header_name = path:match("([^/]*)_ffi%.h$")
  if header_name then
    contents["sinter.declarations." .. header_name] = compile_declarations(arg[i])
  elseif module then
    contents[module:gsub("/", ".")] = compile_chunk(read_file(arg[i]), path)
  else
    contents[path] = read_file(arg[i])
  end
end

local names = {}
for name in pairs(contents) do
  names[#names + 1] = name
end
table.sort(names)

local blob, entries, offset = {}, {}, 0
for i, name in ipairs(names) do
  blob[i] = contents[name]
  entries[i] = ('    {"%s", (const char *)embedded_blob + %d, %d},'):format(name, offset, #blob[i])
  offset = offset + #blob[i]
end

write_file(blob_path, table.concat(blob))
write_file(
  output,
  table.concat({
    '#include "embed/embedded_files.h"',
    "static const unsigned char embedded_blob[] = {",
    ('#embed "%s"'):format(blob_path:match("[^/]*$")),
    "};",
    "const embedded_file embedded_files[] = {",
    table.concat(entries, "\n"),
    "};",
    ("const size_t embedded_file_count = %d;\n"):format(#names),
  }, "\n")
)
