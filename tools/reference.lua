--- Reads the public calls, and their LuaCATS comments, from the sources.
local reference = {}

---@class reference.Entry
---@field name string As a user writes it, such as "rdd:map".
---@field signature string
---@field text string
---@field example string Lua, in which `-->` is followed by what the line gives.
---@field parameters { name: string, type: string, note: string }[]
---@field returns string[]

---@class reference.Section
---@field path string
---@field title string
---@field introduction string
---@field entries reference.Entry[]

local RECEIVERS = { ["RDD:"] = "rdd:", ["Context:"] = "sc:", ["sinter."] = "sinter." }

---@param path string
---@return string? name What a user passes to `require`, if the file is a library of its own.
local function get_library_name(path)
  local module = path:match("^stdlib/(sinter/[^/]*)%.lua$")
    or path:match("^lua/(sinter/text)/init%.lua$")
  return module and (module:gsub("/", "."))
end

--- Splits "fun(a: any): any Note" after its type.
---@param text string
---@return string, string
local function split_type(text)
  local depth = 0
  for position, character in text:gmatch("()(.)") do
    depth = depth + (character:find("[(<{]") and 1 or character:find("[)>}]") and -1 or 0)
    if character == " " and depth == 0 and not text:sub(position - 1):find("^[:,]") then
      return text:sub(1, position - 1), text:sub(position + 1)
    end
  end
  return text, ""
end

---@param comment string[]
---@return reference.Entry
local function parse_comment(comment)
  local text, example, entry = {}, {}, { parameters = {}, returns = {} }
  for _, line in ipairs(comment) do
    local name, described = line:match("^@param (%S+) (.*)")
    if name then
      local type_name, note = split_type(described)
      table.insert(entry.parameters, { name = name, type = type_name, note = note })
    elseif line:find("^@") then
      entry.returns[#entry.returns + 1] = line:match("^@return (.*)")
    elseif line:find("^     ") then
      example[#example + 1] = line:sub(6)
    else
      text[#text + 1] = line:sub(2)
    end
  end
  entry.text = table.concat(text, "\n"):gsub("%s+$", ""):gsub("\n\n\n+", "\n\n")
  entry.example = table.concat(example, "\n")
  return entry
end

---@param entry reference.Entry
---@return string
local function format_signature(entry)
  local text, open = "", 0
  for i, parameter in ipairs(entry.parameters) do
    local name, optional = parameter.name:gsub("%?$", "")
    local separator = i == 1 and "" or ", "
    text = text .. (optional > 0 and (i > 1 and " [" or "[") or "") .. separator .. name
    open = open + optional
  end
  return ("%s(%s%s)"):format(entry.name, text, ("]"):rep(open))
end

---@param path string
---@return reference.Section
local function read_section(path)
  local library, comment = get_library_name(path), {}
  local stem = path:match("([^/]*)%.lua$"):gsub("_", " "):gsub("^%l", string.upper)
  local section = { path = path, entries = {} }
  section.title = library and "`" .. library .. "`" or stem == "Init" and "`sinter`" or stem
  for line in io.lines(path) do
    if line:find("^%-%-%-") then
      comment[#comment + 1] = line:sub(4)
    else
      local owner, name, after =
        line:gsub("^function ", ""):match("^(%a[%w_]*[.:])(%a[%w_]*) ?([(=])")
      local receiver = RECEIVERS[owner]
        or library and owner == library:match("[^.]*$") .. "." and owner
      local is_definition = after == "(" and line:find("^function ")
        or after == "=" and #comment > 0
      section.introduction = section.introduction or parse_comment(comment).text
      if receiver and is_definition then
        local entry = parse_comment(comment)
        entry.name = receiver .. name
        entry.signature = (after == "(" or #entry.parameters > 0) and format_signature(entry)
          or entry.name
        table.insert(section.entries, entry)
      elseif library == "sinter.assertions" and line:find('^register_assertion%("') then
        local entry = parse_comment(comment)
        entry.name = "assert.has_" .. line:match('"(%w+)"')
        entry.signature = entry.name .. "(expected, rdd)"
        table.insert(section.entries, entry)
      end
      comment = {}
    end
  end
  return section
end

--- The method modules that come first in the reference, in reading order.
local SECTION_ORDER = [[collection_sources file_sources transformations keyed_aggregations joins
  set_operations sorting partitioning zips sampling collect_actions reduce_actions keyed_actions
  statistics file_saves persistence shared_variables lineage workers_and_jobs]]

---@param path string
---@return string
local function get_sort_key(path)
  local method_module = path:match("^lua/sinter/rdd/methods/(.*)%.lua$")
    or path:match("^lua/sinter/(diagnostics)/")
  local position = method_module and SECTION_ORDER:find("%f[%w_]" .. method_module .. "%f[^%w_]")
  return ("%d %04d %s"):format(
    get_library_name(path) and 3 or method_module and 1 or 2,
    position or 9999,
    path
  )
end

--- Every source file that defines a public call. Run it from the top of the repository.
---@return reference.Section[]
function reference.read_sections()
  local sections, listing =
    {}, assert(io.popen("find . -path './lua/*.lua' -o -path './stdlib/*.lua'"))
  for path in listing:lines() do
    local section = read_section(path:sub(3))
    sections[#sections + 1] = #section.entries > 0 and section or nil
  end
  listing:close()
  table.sort(sections, function(a, b)
    return get_sort_key(a.path) < get_sort_key(b.path)
  end)
  return sections
end

local PREAMBLE = [[
# API reference

`make docs` writes this page from the comments in the source, and the tests run every example. What
follows `-->` is what its line gives. A record is one or more Lua values, of which the first is the
key. Partitions count from 1. [Coming from Spark](spark.md) has the rules that differ from Spark's.
]]

---@param entry reference.Entry
---@return string
local function render_entry(entry)
  local parts, notes = { "### `" .. entry.signature .. "`", entry.text }, {}
  for _, parameter in ipairs(entry.parameters) do
    local note = ("- `%s`: %s"):format(parameter.name:gsub("%?$", ""), parameter.note)
    notes[#notes + 1] = parameter.note ~= "" and note or nil
  end
  parts[#parts + 1] = #notes > 0 and table.concat(notes, "\n") or nil
  parts[#parts + 1] = entry.example ~= "" and "```lua\n" .. entry.example .. "\n```" or nil
  return table.concat(parts, "\n\n")
end

--- The text of docs/api.md.
---@return string
function reference.render_markdown()
  local contents, body = { "| Section | Calls |", "|---|---|" }, {}
  for _, section in ipairs(reference.read_sections()) do
    local names = {}
    body[#body + 1] = "## " .. section.title .. "\n\n" .. section.introduction
    for i, entry in ipairs(section.entries) do
      names[i], body[#body + 1] = "`" .. entry.name:gsub("^rdd:", "") .. "`", render_entry(entry)
    end
    local anchor = section.title:lower():gsub("[^%w _]", ""):gsub(" ", "-")
    contents[#contents + 1] = ("| [%s](#%s) | %s |"):format(
      section.title,
      anchor,
      table.concat(names, " ")
    )
  end
  return ("%s\n%s\n\n%s\n"):format(
    PREAMBLE,
    table.concat(contents, "\n"),
    table.concat(body, "\n\n")
  )
end

return reference
