--- Expands glob patterns, which may contain `*`, `**`, `?`, `[a-z]` and `{one,other}`.
local file_system = require("sinter.datasource.file_system")
local manifest = require("sinter.datasource.manifest")
local wildcards = require("sinter.datasource.wildcards")

local glob = {}

local WILDCARD = "[*?[\\]"

--- Returns true if directory listings and wildcards skip `name`. As in Spark, `_key=value` is
--- not hidden.
---@param name string
---@return boolean
function glob.is_hidden(name)
  return name:find("^%.") ~= nil or name:find("^_[^=]*$") ~= nil
end

---@param path string
---@return boolean
function glob.is_pattern(path)
  return path:find("[*?[{]") ~= nil
end

--- Appends each brace-free alternative of `pattern` to `patterns`, expanding inner braces first.
---@param pattern string
---@param patterns string[]
---@return string[] patterns
local function expand_braces(pattern, patterns)
  local before, alternatives, after = pattern:match("^(.-){([^{}]*)}(.*)$")
  if not alternatives then
    patterns[#patterns + 1] = pattern
    return patterns
  end
  for alternative in (alternatives .. ","):gmatch("([^,]*),") do
    expand_braces(before .. alternative .. after, patterns)
  end
  return patterns
end

--- Appends the alternatives of `pattern` in which every `**` is a whole path component: `a**b` is
--- `a*b` or `a*/**/*b`. A final `**` matches files, like `**/*`.
---@param pattern string
---@param patterns string[]
---@return string[] patterns
local function isolate_recursive_wildcards(pattern, patterns)
  for first, after_last in pattern:gmatch("()%*%*+()") do
    local before, after = pattern:sub(1, first - 1), pattern:sub(after_last)
    local has_prefix, has_suffix = before:find("[^/]$"), not after:find("^/")
    if has_prefix then
      isolate_recursive_wildcards(before .. "*" .. after, patterns)
    end
    if has_prefix or has_suffix or after_last - first > 2 then
      local isolated = (has_prefix and "*/**" or "**") .. (has_suffix and "/*" or "")
      return isolate_recursive_wildcards(before .. isolated .. after, patterns)
    end
  end
  patterns[#patterns + 1] = pattern
  return patterns
end

--- The listings made for one pattern, by directory path. `**` would otherwise list each twice.
---@alias sinter.ListingCache table<string, sinter.FileEntry[]>

--- Returns the committed entries of `directory`, or at least those that start with `prefix`.
---@param directory string
---@param prefix string
---@param cache sinter.ListingCache
---@return sinter.FileEntry[]
local function list_committed(directory, prefix, cache)
  if cache[directory] then
    return cache[directory]
  end
  local entries, committed = file_system.list_directory(directory, prefix), {}
  local uncommitted = manifest.find_uncommitted_names(
    prefix == "" and entries or file_system.list_directory(directory, "_")
  )
  for _, entry in ipairs(entries) do
    committed[#committed + 1] = not uncommitted[entry.name] and entry or nil
  end
  cache[directory] = prefix == "" and committed or nil
  return committed
end

--- Appends `root` and its descendant directories to `matches`, each once. A symbolic link is
--- followed only if it leaves `root`, because any other target is reached by its own name.
---@param root sinter.FileEntry
---@param cache sinter.ListingCache
---@param matches sinter.FileEntry[]
local function match_descendants(root, cache, matches)
  local function resolve_directory(path)
    return file_system.join_path(file_system.resolve_path(path == "" and "." or path), "")
  end
  local resolved_root, is_visited = resolve_directory(root.path), {}
  local function visit_directory(directory, resolved_path)
    matches[#matches + 1], is_visited[resolved_path] = directory, true
    for _, entry in ipairs(list_committed(directory.path, "", cache)) do
      if entry.kind == "directory" and not glob.is_hidden(entry.name) then
        local target = resolve_directory(entry.path)
        local is_internal_link = target ~= resolved_path .. entry.name .. "/"
          and target:sub(1, #resolved_root) == resolved_root
        if not (is_internal_link or is_visited[target]) then
          visit_directory(entry, target)
        end
      end
    end
  end
  visit_directory(root, resolved_root)
end

--- Appends to `matches` the entries of `directory` that match one path component of a pattern.
---@param directory sinter.FileEntry
---@param component string
---@param cache sinter.ListingCache
---@param matches sinter.FileEntry[]
local function match_component(directory, component, cache, matches)
  local first_wildcard = component:find(WILDCARD)
  if component == "**" then
    return match_descendants(directory, cache, matches)
  elseif not first_wildcard then
    local entry = file_system.stat(file_system.join_path(directory.path, component))
    matches[#matches + 1] = entry.kind ~= "missing" and entry or nil
    return
  end
  local prefix = component:sub(1, first_wildcard - 1)
  for _, entry in ipairs(list_committed(directory.path, prefix, cache)) do
    local is_visible = component:find("^[_.]") or not glob.is_hidden(entry.name)
    if is_visible and wildcards.match_name(entry.name, component) then
      matches[#matches + 1] = entry
    end
  end
end

--- Returns the directory part of `pattern` before its first wildcard or brace: an empty string, or
--- a path that ends in a slash.
---@param pattern string
---@return string
function glob.get_base_directory(pattern)
  return pattern:match("^[^*?[{\\]*/") or ""
end

---@param pattern string Has no braces.
---@param cache sinter.ListingCache
---@return sinter.FileEntry[]
local function match_components(pattern, cache)
  local root = pattern:find(WILDCARD) and glob.get_base_directory(pattern) or pattern
  local root_entry = root == "" and { kind = "directory", path = "" } or file_system.stat(root)
  local matches = { root_entry.kind ~= "missing" and root_entry or nil }
  for component in pattern:sub(#root + 1):gmatch("[^/]+") do
    local parents = matches
    matches = {}
    for _, parent in ipairs(parents) do
      if parent.kind == "directory" then
        match_component(parent, component, cache, matches)
      end
    end
  end
  return matches
end

--- Returns the distinct matches, ordered by brace alternative, then by directory, then by name.
---@param pattern string
---@return sinter.FileEntry[]
function glob.expand_pattern(pattern)
  local entries, seen, cache = {}, { [""] = true }, {}
  for _, expansion in ipairs(expand_braces(pattern:gsub("%*%*/+$", "**"), {})) do
    -- These patterns match every file of a matching directory, so the directory adds nothing.
    local matches_only_files = expansion:find("%*%*/?%*?$")
    for _, alternative in ipairs(isolate_recursive_wildcards(expansion, {})) do
      for _, entry in ipairs(match_components(alternative, cache)) do
        if not (seen[entry.path] or matches_only_files and entry.kind == "directory") then
          entries[#entries + 1], seen[entry.path] = entry, true
        end
      end
    end
  end
  return entries
end

return glob
