--- Encodes and decodes the names of Hive partition directories, `key=value`.
local partition_paths = {}

--- The value that Hive and Spark write for null and for the empty string.
local HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"

--- The value that DuckDB writes for null. DuckDB reads it as null in any letter case.
local DUCKDB_NULL = "NULL"

--- The characters that Hive percent-encodes.
local RESERVED_CHARACTER = "[%c\"#%%'*/:=?\\{[%]^]"

---@param character string
---@return string
local function escape_character(character)
  return ("%%%02X"):format(character:byte())
end

---@param text string
---@return string
local function unescape_text(text)
  return (
    text:gsub("%%(%x%x)", function(digits)
      return string.char(tonumber(digits, 16))
    end)
  )
end

--- Returns the name of the directory for `value`. A string that spells a null marker has its first
--- character escaped, so that it is read back as a string.
---@param key string
---@param value string? Nil and the empty string are both written as null, as in Spark.
---@return string
function partition_paths.format_directory_name(key, value)
  local escaped_value = (value or ""):gsub(RESERVED_CHARACTER, escape_character)
  if escaped_value == "" then
    escaped_value = HIVE_NULL
  elseif escaped_value == HIVE_NULL or escaped_value:upper() == DUCKDB_NULL then
    escaped_value = escaped_value:gsub("^.", escape_character)
  end
  -- A name that starts with a dot would be a hidden directory.
  local escaped_key = key:gsub(RESERVED_CHARACTER, escape_character):gsub("^%.", escape_character)
  return escaped_key .. "=" .. escaped_value
end

---@param name string One path component.
---@return string? key Nil if `name` is not a partition directory.
---@return string? value Nil if the value is null or empty.
function partition_paths.parse_directory_name(name)
  local key, value = name:match("^([^=.][^=]*)=(.*)$")
  if not key then
    return nil, nil
  end
  local is_null = value == "" or value == HIVE_NULL or value == DUCKDB_NULL
  return unescape_text(key), not is_null and unescape_text(value) or nil
end

return partition_paths
