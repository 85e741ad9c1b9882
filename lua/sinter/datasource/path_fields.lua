--- Derives the fields that records get from their file's path: the keys of `key=value` directories,
--- and the path itself. Runs in the driver; `splits.add_path_fields` attaches them in tasks.
local csv_rows = require("sinter.value.csv_rows")
local file_system = require("sinter.datasource.file_system")
local format = require("sinter.value.format")
local partition_paths = require("sinter.datasource.partition_paths")

local path_fields = {}

--- Every decimal with at most this many digits converts to a distinct double.
local MAX_EXACT_DIGITS = 15

---@class sinter.PathFieldOptions: sinter.TextOptions
---@field partitionFields? boolean False to ignore `key=value` directories.
---@field basePath? string The directory below which `key=value` directories become fields.
---@field pathField? string The name of a field that receives each record's file path.

--- Returns the part of `file.path` that may contain partition directories.
---@param call sinter.Call
---@param file sinter.File
---@param base_path? string
---@return string
local function get_relative_path(call, file, base_path)
  if not base_path then
    return file.base_directory and file.path:sub(#file.base_directory + 1) or ""
  end
  local path, prefix = file.path, file_system.join_path(base_path, "")
  if path:sub(1, #prefix) ~= prefix and file_system.stat(base_path).kind == "directory" then
    path = file_system.resolve_path(path)
    prefix = file_system.join_path(file_system.resolve_path(base_path), "")
  end
  if path:sub(1, #prefix) ~= prefix then
    call:fail("basePath is %s, which does not contain %s", base_path, file.path)
  end
  return path:sub(#prefix + 1)
end

--- Sets each file's `path_values` to the strings in its directory names.
---@param call sinter.Call
---@param files sinter.File[]
---@param base_path? string
---@return string[] keys Outermost first.
local function parse_directories(call, files, base_path)
  local first_keys
  for _, file in ipairs(files) do
    local keys, is_seen = {}, {}
    for name in get_relative_path(call, file, base_path):gmatch("([^/]+)/") do
      local key, value = partition_paths.parse_directory_name(name)
      if key and is_seen[key] then
        local message = "%s repeats the partition key %s; pass partitionFields = false to ignore it"
        call:fail(message, file.path, key)
      elseif key then
        keys[#keys + 1], is_seen[key], file.path_values[key] = key, true, value
      end
    end
    first_keys = first_keys or keys
    if table.concat(keys, "/") ~= table.concat(first_keys, "/") then
      call:fail(
        "%s has the partition keys (%s), but %s has (%s); read them separately, or pass "
          .. "partitionFields = false",
        files[1].path,
        table.concat(first_keys, ", "),
        file.path,
        table.concat(keys, ", ")
      )
    end
  end
  return first_keys or {}
end

--- Returns the number that `text` spells, unless conversion would round it or drop leading zeros.
---@param text string
---@return number?
local function parse_exact_number(text)
  local number = text:find("^%-?%d") and not text:find("^%-?0%d") and tonumber(text)
  if not number or text:find("^%-?%d+$") and math.abs(number) >= 2 ^ 53 then
    return nil
  end
  local is_exact = format.number(number) == text
    or text:find("^%-?%d+%.%d+$") and #text:gsub("%D", "") <= MAX_EXACT_DIGITS
    or text:find("^%-?%d%.%d+E%-?%d+$") -- A double, as Spark prints it.
  return is_exact and number or nil
end

--- Returns the number for each value of `key`, or nil unless all are distinct, exact numbers.
---@param files sinter.File[]
---@param key string
---@return table<string, number>?
local function infer_numbers(files, key)
  local number_by_text, is_seen = {}, {}
  for _, file in ipairs(files) do
    local text = file.path_values[key]
    if text and not number_by_text[text] then
      local number = parse_exact_number(text)
      if not number or is_seen[number] then
        return nil
      end
      number_by_text[text], is_seen[number] = number, true
    end
  end
  return number_by_text
end

---@param call sinter.Call
---@param file sinter.File
---@param text string
---@return number
local function parse_declared_number(call, file, text)
  local number = parse_exact_number((text:gsub("^(%-?)0+(%d)", "%1%2")))
  if not number then
    call:fail('%s: the partition value %q is not an exact number; use "string"', file.path, text)
  end
  return number --[[@as number]]
end

--- Returns the type that `types` declares for `key`. Removes that entry, which names no column of
--- the files.
---@param types? string|table<string|integer, string>
---@param key string
---@return string?
local function take_declared_type(types, key)
  if type(types) ~= "table" then
    return types == "string" and types or nil
  end
  for name, type_name in pairs(types) do
    if csv_rows.normalize_name(name) == csv_rows.normalize_name(key) then
      types[name] = nil
      return type_name
    end
  end
  return nil
end

--- Sets the `path_values` of each of `files`.
---@param call sinter.Call
---@param files sinter.File[]
---@param options sinter.PathFieldOptions|{ types: any } `types` is replaced by a copy without the
--- partition keys.
---@return string[]? names Nil if there are no path fields.
function path_fields.assign_values(call, files, options)
  for _, file in ipairs(files) do
    file.path_values = {}
  end
  local base_path = options.basePath and file_system.normalize_path(call, options.basePath)
  local names = options.partitionFields ~= false and parse_directories(call, files, base_path) or {}
  if type(options.types) == "table" then
    local types = {}
    for name, type_name in pairs(options.types) do
      types[name] = type_name
    end
    options.types = types
  end
  for _, key in ipairs(names) do
    if key == options.pathField then
      call:fail("pathField is %q, which is also a partition key; choose another name", key)
    end
    local declared_type = take_declared_type(options.types, key)
    local number_by_text = not declared_type and infer_numbers(files, key) or {}
    for _, file in ipairs(files) do
      local text = file.path_values[key]
      file.path_values[key] = text
        and (
          declared_type == "number" and parse_declared_number(call, file, text)
          or number_by_text[text]
          or text
        )
    end
  end
  names[#names + 1] = options.pathField
  for _, file in ipairs(files) do
    if options.pathField then
      file.path_values[options.pathField] = file.source_path or file.path
    end
    file.path_values = names[1] and file.path_values
  end
  return names[1] and names
end

return path_fields
