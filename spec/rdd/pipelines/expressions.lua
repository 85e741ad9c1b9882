--- Random Lua source for closures over records whose values have known types:
---
---   int, str   a whole number from 0; a string
---   mixed      a value of any type that is sortable
---   list, row  a list of ints; a table with an int `id` and a str `name`
---   pair       a list of an int and a str, which keyed operators spread
---   opaque     anything, but not nil
---   optional   anything, or nil
local expressions = {}

function expressions.pick(list)
  return list[math.random(#list)]
end

local pick = expressions.pick

--- How to get one type from a variable `$` of another.
local CONVERSIONS = {
  int = {
    int = { "$", "$", "$ % 7", "($ * 31 + 7) % 101", "($ + 1)" },
    str = { "#$", "digest($)" },
    list = { "#$", "($[1] or 0)" },
    row = { "$.id", "$.id % 5", "#$.name" },
    pair = { "$[1]" },
    mixed = { "digest($)" },
    opaque = { "digest($)" },
    optional = { "digest($)", "(type($) == 'nil' and 0 or 1)" },
  },
  str = {
    str = { "$", "$", "$:upper()", "$:sub(1, 2)", "($ .. '!')", "($:match('%a+') or '')" },
    row = { "$.name" },
    pair = { "$[2]" },
  },
  mixed = { mixed = { "$" } },
  list = { list = { "$" } },
  row = { row = { "$" } },
  pair = { pair = { "$" } },
}

--- How to build a type from others, which are named in angle brackets.
local CONSTRUCTIONS = {
  int = { "1", "(<int> + <int>) % 13" },
  str = { "('k' .. <int> % 9)", "('word ' .. <int> .. ' of a longer line')" },
  mixed = { "mixed(<int>)", "mixed(<int>)", "(<int> % 2 == 0 and <int> or <str>)" },
  list = { "upto(<int> % 4)", "{ <int>, <int> % 3, 5 }" },
  row = { "{ id = <int>, name = <str> }", "{ name = <str>, id = <int>, tags = <list> }" },
  pair = { "{ <int>, <str> }" },
}

expressions.TYPES = { "int", "int", "int", "str", "str", "mixed", "list", "row" }

--- The names of a function's parameters: v1, v2...
function expressions.format_parameters(types, prefix)
  local names = {}
  for i = 1, #types do
    names[i] = (prefix or "v") .. i
  end
  return table.concat(names, ", ")
end

--- Returns an expression of `requested_type` over v1, v2...
function expressions.create_expression(requested_type, types)
  local index = math.random(#types)
  local templates = CONVERSIONS[requested_type][types[index]]
  if templates and math.random() < 0.85 then
    return (pick(templates):gsub("%$", "v" .. index))
  end
  return expressions.fill(pick(CONSTRUCTIONS[requested_type]), types)
end

--- Replaces each `<type>` in a template with an expression, and `<parameters>` with v1, v2...
function expressions.fill(template, types)
  return (
    template:gsub("<(%l+)>", function(requested_type)
      return requested_type == "parameters" and expressions.format_parameters(types)
        or expressions.create_expression(requested_type, types)
    end)
  )
end

--- Random types for a record. Its first value is never of a type that may be false.
function expressions.pick_record_types(is_truthy)
  local types = {}
  for i = 1, pick({ 1, 1, 2, 2, 2, 2, 3, 4, math.random(8) == 1 and 16 or 2 }) do
    types[i] = pick(expressions.TYPES)
  end
  if #types == 1 and math.random(4) == 1 then
    types[1] = "pair"
  elseif is_truthy and types[1] == "mixed" then
    types[1] = "int"
  end
  return types
end

--- The template of a record with these types.
function expressions.create_record_template(types)
  return "<" .. table.concat(types, ">, <") .. ">"
end

--- A reducer for records with these types. It is associative, and commutative too unless
--- `is_ordered`. Nil if there is none.
function expressions.create_reducer(types, is_ordered)
  local templates = {
    int = { "(a# + b#) % 1000003", "math.max(a#, b#)", "math.min(a#, b#)" },
    str = { "(a# < b# and a# or b#)", is_ordered and "(a# .. b#):sub(1, 12)" or nil },
  }
  local results = {}
  for i, kind in ipairs(types) do
    if kind == "optional" or not (templates[kind] or is_ordered) then
      return nil
    end
    local template = (not templates[kind] or is_ordered and math.random(3) == 1)
      and pick({ "a#", "b#" })
    results[i] = (template or pick(templates[kind])):gsub("#", i)
  end
  return ("function(%s, %s) return %s end"):format(
    expressions.format_parameters(types, "a"),
    expressions.format_parameters(types, "b"),
    table.concat(results, ", ")
  )
end

return expressions
