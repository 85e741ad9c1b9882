local bytecode = require("sinter.bytecode")
local taint = require("sinter.analysis.taint")

--- The formatted paths of `step`, sorted, as in "1.id 2.<any item>".
local function describe_paths(step, convention, width)
  local descriptions = {}
  for index, path in ipairs(taint.find_formatted_paths(step, convention, width)) do
    local keys = {}
    for position, key in ipairs(path) do
      keys[position] = type(key) == "table" and "<" .. key.name .. ">" or key
    end
    descriptions[index] = table.concat(keys, ".")
  end
  table.sort(descriptions)
  return table.concat(descriptions, " ")
end

local function describe_closure(f)
  return describe_paths({ f = f }, { style = "record" }, 2)
end

--- Compiles `body` as a function of `row` and `other`, after the statements in `prelude`.
local function compile_closure(body, prelude)
  local source = ("%s\nreturn function(row, other) %s end"):format(prelude or "", body)
  return assert(loadstring(source))()
end

describe("the analysis of formatted values", function()
  -- The expected paths, the body, and the prelude.
  local cases = {
    { "1.day 1.id", "return row.id .. row.day, row.time" },
    { "2", "return tostring(other)" },
    { "1.user.ids.2", "return row.user.ids[2] .. ''" },
    { "1.a 1.b", "return (row.a or row.b or 0) .. ''" },
    { "1.b", "return ('%d%% %5s %.0f'):format(row.a, row.b, row.c)" },
    { "1.a", "return string.format('%q', row.a)" },
    { "1.a", "return string.sub(row.a, 1, 15), row.b:sub(1, 2)" },
    { "1.a 1.b", "return table.concat({ row.a, row.b, row.c + 1 }, '|')" },
    { "1.1 1.2", "return table.concat(row, '|', 1, 2)" },
    { "1.<any item>", "return table.concat(row)" },
    { "1.2", "local _, id = unpack(row) return id .. ''" },
    { "1.a", "io.write(row.a)" },
    { "1.a", "local file = io.tmpfile() file:write(row.a)" },
    { "1.a 1.a.x", "return (('x'):gsub('x', row.a))" },
    { "1.id", "return (('<{id}>'):gsub('{(%w+)}', function(name) return row[name] end))" },
    { "1.a", "return tonumber(row.a) .. math.floor(row.b / 1000)" },
    { "1.a", "return #tostring(row.a)" },
    { "1.a", "return row.a .. '' == '1'" },
    { "1.a", "return seen[row.a .. '']", "local seen = {}" },
    { "1.a", "last = row.a .. ''", "local last" },
    { "1.a", "row.key = row.a .. '' return row" },
    { "1.a", "row.key = row.a return row.key .. ''" },
    { "1.a", "return { nested = { row.a .. '' } }" },
    { "1.a", "return select(2, pcall(tostring, row.a))" },
    { "1.a", "return coroutine.wrap(function() coroutine.yield(row.a .. '') end)" },
    { "1.a", "local previous = last last = row.a return previous .. ''", "local last = 0" },
    { "2.<any item>.id", "local s = '' for _, r in ipairs(other) do s = s .. r.id end return s" },
    {
      "2.<any item>.id",
      "local t = {} for i = 1, #other do t[i] = other[i].id end return table.concat(t)",
    },
    { "1.<any field> 1.<any key>", "for k, v in pairs(row) do return k .. v end" },
    { "1.<any field>", "return row[other] .. ''" },
    { "1.id", "local t = {} t[row.id] = row.time for k in pairs(t) do return k .. '' end" },
    { "1.id", "local t = {} for k, v in pairs(row) do t[k] = v end return t.id .. ''" },
    {
      "1.id",
      "local t = {} for _, k in ipairs({ 'id', 'time' }) do t[k] = row[k] end return t.id .. ''",
    },
    {
      "1.a 1.b",
      "local t = {} for _, name in ipairs(names) do table.insert(t, row[name]) end "
        .. "return table.concat(t)",
      "local names = { 'a', 'b' }",
    },
    {
      "1.a 1.b",
      "return join(row.a, row.b), row.c",
      "local function join(...) return table.concat({ ... }) end",
    },
    {
      "1.b",
      "return last(row.a, row.b)",
      "local function last(...) return select(2, ...) .. '' end",
    },
    {
      "1.a",
      "return util.make_key(row)",
      "local util = { make_key = function(r) return r.a .. '' end }",
    },
    { "1.a", "return same(row.a) .. '', same(row.b)", "local function same(x) return x end" },
    { "1.a", "local function get() return row.a end return get() .. ''" },
    { "1.a", "local id local function set() id = row.a end set() return id .. ''" },
    {
      "1.a",
      "return setmetatable({ id = row.a, time = row.b }, Key):encode()",
      "local Key = {} Key.__index = Key function Key:encode() return self.id .. '' end",
    },
    {
      "1.a",
      "return tostring(setmetatable({ id = row.a }, meta))",
      "local meta = { __tostring = function(self) return self.id .. '' end }",
    },
    { "", "return row.a + 1 .. '', -row.b .. '', #row.c .. ''" },
    { "", "return ('%d'):format(row.a) .. ('%.0f'):format(row.b)" },
    { "", "row.a = ('%d'):format(row.a) return row.a .. ''" },
    { "", "if row.a < 0 then error('bad id ' .. row.a) end return row" },
    { "", "return assert(row.b, ('no b in %s'):format(row.a))" },
    { "", "print('id ' .. row.a) io.stderr:write(row.a, tostring(row.b))" },
    {
      "",
      "if type(other) == 'number' then return ('%d'):format(other) end return tostring(other)",
    },
    { "", "return type(row.a) == 'string' and row.a .. '!'" },
    { "2", "if type(other) ~= 'table' then return tostring(other) end" },
    { "", "for word in row:gmatch('%a+') do return word .. other:upper() end" },
  }
  for _, case in ipairs(cases) do
    it(("finds '%s' in: %s"):format(case[1], case[2]), function()
      assert.equal(case[1], describe_closure(compile_closure(case[2], case[3])))
    end)
  end

  it("terminates on recursion over nested values", function()
    local encode = compile_closure(
      "return encode(row)",
      [[
      local function encode(value)
        if type(value) ~= "table" then return tostring(value) end
        return encode(value.left) .. encode(value.right)
      end]]
    )
    assert.truthy(describe_closure(encode):find("1.left.right ", 1, true))
    assert.truthy(describe_closure(encode):find("<any descendant>", 1, true))
  end)

  it("assumes that all is formatted if a closure is too large to analyse", function()
    local statements = ("x = x + row.a "):rep(40000)
    local f = compile_closure("local x = 0 " .. statements .. "return tonumber(x)")
    assert.equal("1.<any descendant> 2.<any descendant>", describe_closure(f))
  end)

  it("follows a value through an accumulator", function()
    local add = compile_closure("row[#row + 1] = other.id return row")
    local merge = compile_closure("return { table.concat(row), table.concat(other) }")
    assert.equal("", describe_paths({ f = add }, { style = "fold" }, 1))
    assert.equal("1.id", describe_paths({ f = add, merge = merge }, { style = "fold" }, 1))
  end)

  it("reuses a result only for a closure that captures equal values", function()
    local function create_closure(names)
      return function(row)
        return row[names[1]] .. ""
      end
    end
    local function find_paths(name)
      return taint.find_formatted_paths({ f = create_closure({ name }) }, { style = "record" }, 1)
    end
    assert.equal(find_paths("a"), find_paths("a"))
    assert.same({ { 1, "b" } }, find_paths("b"))
  end)

  it("assumes that an unknown opcode copies its operands", function()
    local f = compile_closure("return (row.unknown_opcode % 4) .. ''")
    for _, instruction in ipairs(assert(bytecode.get_prototype(f)).code) do
      instruction.op = instruction.op == "MODVN" and "UNKNOWN" or instruction.op
    end
    assert.truthy(describe_closure(f):find("1.unknown_opcode", 1, true))
  end)
end)
