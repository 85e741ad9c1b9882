--- Dates and times, as seconds since 1970 in UTC. Nothing here depends on the machine's time zone,
--- and every call compiles, so it suits a closure that runs on every record.
---
--- A `zone` is an IANA name such as "Europe/Paris", or an offset such as "+05:30". The default is
--- UTC. A local time that occurs twice is the earlier instant, and one that the clocks skip moves
--- forward by the length of the gap.
---
--- A `pattern` has Spark's letters, and English names. Repeating a letter pads a number with zeros.
---
--- | Letters | Meaning |
--- |---|---|
--- | `yyyy`, `yy`, `G` | Year; year from 2000 to 2099; era |
--- | `M`, `MMM`, `MMMM` | Month: 3, Mar, March. `L` is the same. |
--- | `d`, `D`, `E`, `EEEE` | Day of the month; day of the year; Sun; Sunday |
--- | `H`, `k`, `h`, `K`, `a` | Hour: 0 to 23, 1 to 24, 1 to 12, 0 to 11; AM or PM |
--- | `m`, `s`, `SSS` | Minute; second; fraction with up to that many digits |
--- | `XXX`, `xxx`, `Z`, `O` | Offset: +01:00 or Z; +01:00; +0100; GMT+1 |
--- | `VV`, `z` | Europe/Paris; CET, which parses only with a `zone` that uses it |
--- | `Q`, `F` | Quarter; day within weeks that start on the 1st. Only for formatting. |
--- | `'text'`, `[...]` | Literal text; a section that parsing may skip |
local ffi = require("ffi")

ffi.cdef(require("sinter.declarations.dates"))

local dates = {}

---@type any
local C = ffi.C
local floor = math.floor

local MAX_SECONDS = 3e13 -- within the calendar's years
local MAX_CACHED_PATTERNS = 256

--- The values of the C enum `time_unit`.
local UNITS =
  { second = 0, minute = 1, hour = 2, day = 3, week = 4, month = 5, quarter = 6, year = 7 }

--- The units that have a constant length in UTC, and start at 0.
local UTC_UNIT_SECONDS = { second = 1, minute = 60, hour = 3600, day = 86400 }
local WEEK_SECONDS, FIRST_MONDAY = 7 * 86400, 4 * 86400

---@type any, any
local text_buffer, field_buffer =
  ffi.new("char[?]", C.dates_get_max_text_size()), ffi.new("int32_t[7]")

---@param value any
---@return string
local function describe_value(value)
  return type(value) == "string" and ("%q"):format(value:sub(1, 60)) or tostring(value)
end

--- Raises an error at the location of the nearest caller outside this module.
---@param format string
---@param ... any
local function raise_error(format, ...)
  local level, module_source = 2, debug.getinfo(1, "S").source
  while (debug.getinfo(level, "S") or {}).source == module_source do
    level = level + 1
  end
  error(format:format(...), level)
end

---@type table<any, any>
local zones = {}

---@param name any
---@return any zone
local function load_zone(name)
  if type(name) ~= "string" then
    raise_error('the zone must be a name such as "Europe/Paris", but is %s', describe_value(name))
  end
  local zone = C.dates_find_zone(name, #name)
  if zone == nil then
    raise_error("%s", ffi.string(C.error_get_message()))
  end
  zones[name] = zone
  return zone
end

local UTC = load_zone("UTC")

---@param name any
---@return any zone
local function get_zone(name)
  return type(name) == "nil" and UTC or zones[name] or load_zone(name)
end

--- Compiled patterns, by whether they are for parsing, and then by text.
local patterns, pattern_count = { [true] = {}, [false] = {} }, 0

---@param text any
---@param is_for_parsing boolean
---@return any pattern
local function compile_pattern(text, is_for_parsing)
  if type(text) ~= "string" then
    raise_error(
      'the pattern must be a string such as "yyyy-MM-dd", but is %s',
      describe_value(text)
    )
  elseif text:gsub("'.-'", ""):find("%%%a") then
    raise_error("the pattern %q has strftime's %% codes; use letters, as in yyyy-MM-dd", text)
  end
  local pattern = C.dates_create_pattern(text, #text, is_for_parsing)
  if pattern == nil then
    local cause = ffi.string(C.error_get_message())
    if C.dates_find_zone(text, #text) ~= nil then
      cause = "a zone is the third argument, after a pattern or nil"
    end
    raise_error("the pattern %s is invalid: %s", describe_value(text), cause)
  end
  if pattern_count == MAX_CACHED_PATTERNS then
    patterns, pattern_count = { [true] = {}, [false] = {} }, 0
  end
  patterns[is_for_parsing][text] = ffi.gc(assert(pattern), C.dates_destroy_pattern)
  pattern_count = pattern_count + 1
  return pattern
end

local ISO_DATE = compile_pattern("yyyy-MM-dd", false)
local ISO_SECONDS = compile_pattern("yyyy-MM-dd'T'HH:mm:ssXXXXX", false)
local ISO_MILLISECONDS = compile_pattern("yyyy-MM-dd'T'HH:mm:ss.SSSXXXXX", false)

---@param text any
---@param is_for_parsing boolean
---@return any pattern
local function get_pattern(text, is_for_parsing)
  return patterns[is_for_parsing][text] or compile_pattern(text, is_for_parsing)
end

---@param name string
---@param extra any The argument after the function's last parameter.
local function check_no_extra(name, extra)
  if type(extra) ~= "nil" then
    raise_error("dates.%s got the extra argument %s", name, describe_value(extra))
  end
end

---@param seconds any
local function check_time(seconds)
  if not (type(seconds) == "number" and math.abs(seconds) <= MAX_SECONDS) then
    local actual = type(seconds) == "string" and "a string; use dates.parse" or tostring(seconds)
    raise_error("a time must be a number of seconds, up to %g, but is %s", MAX_SECONDS, actual)
  end
end

---@param text any
---@param pattern any
---@param zone any
---@return number seconds NaN if `text` is not a date.
local function parse_text(text, pattern, zone)
  pattern, zone = type(pattern) ~= "nil" and get_pattern(pattern, true) or nil, get_zone(zone)
  if type(text) == "number" and text % 1 == 0 then
    text = ("%.0f"):format(text)
  end
  return type(text) == "string" and C.dates_parse(text, #text, pattern, zone) or 0 / 0
end

---@param seconds number
---@param pattern any A compiled pattern.
---@param zone any
---@return string
local function format_time(seconds, pattern, zone)
  return ffi.string(text_buffer, C.dates_format(seconds, pattern, get_zone(zone), text_buffer))
end

--- Reads a date with an optional time. `zone` applies if the text states no zone or offset.
---
--- Without a pattern, the text must start with the year or name the month: ISO 8601,
--- `2026/3/1 9:30 AM`, `2026-03-01 09:30:00 UTC`, `Sun, 01 Mar 2026 09:30:00 GMT`, `March 1, 2026`,
--- `01/Mar/2026:09:30:00 +0000` or `Sun Mar 1 10:30:00 2026 +0100`. `3/1/2026` needs a pattern.
--- An integer is read as its digits, since `csvFile` converts the cell `20260301` to a number.
---
---     local dates = require("sinter.dates")
---     dates.parse("1970-01-02T01:00:00+01:00") --> 86400
---     dates.parse("2/1/1970 09:00", "d/M/yyyy HH:mm", "Asia/Tokyo") --> 86400
---@param text string|integer
---@param pattern? string
---@param zone? string
---@return number seconds
function dates.parse(text, pattern, zone, ...)
  check_no_extra("parse", ...)
  local seconds = parse_text(text, pattern, zone)
  if seconds ~= seconds and pattern then
    raise_error("%s is not a date with the pattern %q", describe_value(text), pattern)
  elseif seconds ~= seconds then
    raise_error(
      "%s is not an ISO date, such as 2026-03-01T09:30:00Z, or another unambiguous one; "
        .. 'pass a pattern such as "d/M/yyyy", and the zone for an abbreviation such as CST',
      describe_value(text)
    )
  end
  return seconds
end

--- Like `parse`, but returns nil if `text` is not a date. An invalid pattern or zone is an error.
---
---     require("sinter.dates").tryParse("2026-02-30") --> nil
---@param text any
---@param pattern? string
---@param zone? string
---@return number? seconds
function dates.tryParse(text, pattern, zone, ...)
  check_no_extra("tryParse", ...)
  local seconds = parse_text(text, pattern, zone)
  return seconds == seconds and seconds or nil
end

--- A time's `year`, `month`, `day`, `hour`, `minute`, `second` and `weekday`, with Monday as 1.
---
---     require("sinter.dates").fields(0).weekday --> 4
---     require("sinter.dates").fields(0, "America/New_York").hour --> 19
---@param seconds number
---@param zone? string
---@return table<string, number>
function dates.fields(seconds, zone, ...)
  check_no_extra("fields", ...)
  check_time(seconds)
  local whole_seconds = floor(seconds)
  C.dates_get_fields(whole_seconds, get_zone(zone), field_buffer)
  return {
    year = field_buffer[0],
    month = field_buffer[1],
    day = field_buffer[2],
    hour = field_buffer[3],
    minute = field_buffer[4],
    second = field_buffer[5] + (seconds - whole_seconds),
    weekday = field_buffer[6],
  }
end

--- Writes a time's date.
---
---     require("sinter.dates").formatDate(86400) --> "1970-01-02"
---@param seconds number
---@param zone? string
---@return string
function dates.formatDate(seconds, zone, ...)
  check_no_extra("formatDate", ...)
  check_time(seconds)
  return (format_time(floor(seconds), ISO_DATE, zone))
end

--- Writes a time, to the nearest microsecond. The default is ISO 8601, with milliseconds if the
--- time has any.
---
---     local dates = require("sinter.dates")
---     dates.format(90.5) --> "1970-01-01T00:01:30.500Z"
---     dates.format(0, nil, "Asia/Tokyo") --> "1970-01-01T09:00:00+09:00"
---     dates.format(0, "EEE d MMM yyyy, h a z", "America/New_York") --> "Wed 31 Dec 1969, 7 PM EST"
---@param seconds number
---@param pattern? string
---@param zone? string
---@return string
function dates.format(seconds, pattern, zone, ...)
  check_no_extra("format", ...)
  check_time(seconds)
  if type(pattern) ~= "nil" then
    return (format_time(seconds, get_pattern(pattern, false), zone))
  end
  local rounded = floor(seconds * 1000 + 0.5) / 1000
  return (format_time(rounded, rounded == floor(rounded) and ISO_SECONDS or ISO_MILLISECONDS, zone))
end

--- The start of the unit that contains a time. Weeks start on Monday.
---
---     require("sinter.dates").truncate(4000, "hour") --> 3600
---     require("sinter.dates").truncate(4000, "day", "+02:00") --> -7200
---@param seconds number
---@param unit "second"|"minute"|"hour"|"day"|"week"|"month"|"quarter"|"year"
---@param zone? string
---@return number seconds
function dates.truncate(seconds, unit, zone, ...)
  check_no_extra("truncate", ...)
  check_time(seconds)
  local unit_seconds = type(zone) == "nil" and UTC_UNIT_SECONDS[unit]
  if unit_seconds then
    return floor(seconds / unit_seconds) * unit_seconds
  elseif unit == "week" and type(zone) == "nil" then
    return floor((seconds - FIRST_MONDAY) / WEEK_SECONDS) * WEEK_SECONDS + FIRST_MONDAY
  elseif not UNITS[unit] then
    local units = "second, minute, hour, day, week, month, quarter or year"
    raise_error("the unit must be %s, not %s", units, tostring(unit))
  end
  return (C.dates_truncate(floor(seconds), UNITS[unit], get_zone(zone)))
end

return dates
