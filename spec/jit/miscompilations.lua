--- Functions that some LuaJIT release compiles incorrectly. Each `source` is a function body that
--- returns `expected` in the interpreter. The loops are long enough to compile in the driver.
---@type { name: string, expected: any, source: string }[]
return {
  {
    name = "the length of a list that grows through another reference",
    expected = 5,
    source = [[
      local pending, flush_count = {}, 0
      local queue = { pending = pending }
      for i = 1, 10000 do
        queue.pending[#queue.pending + 1] = i
        if #pending == 2000 then
          pending, flush_count = {}, flush_count + 1
          queue.pending = pending
        end
      end
      return flush_count
    ]],
  },
  {
    name = "a load that is fused across table.clear (LuaJIT issue 1117)",
    expected = 0,
    source = [[
      local clear = require("table.clear")
      local list, scratch, balance = { 7 }, {}, 5000 * 7
      local alias = list
      for _ = 1, 5000 do
        do
          local first = list[1]
          clear(list)
          balance = balance - first
        end
        clear(scratch)
        alias[1] = 7
      end
      return balance
    ]],
  },
  {
    name = "a bounds check that is hoisted although the list changes (LuaJIT issue 1194)",
    expected = 5,
    source = [[
      local function fill(list, last)
        local previous
        for i = 1, last do
          list[i] = i
          previous, list = list, { i, i, i, i }
        end
        return previous
      end
      local long = { 0, 0, 0, 0, 0, 0, 0, 0 }
      for _ = 1, 3000 do fill(long, 4) end
      return fill(long, 5)[5]
    ]],
  },
  {
    name = "two stores to a new key of a sunk table (LuaJIT issue 1128)",
    expected = 0,
    source = [[
      local wrong_count, large_count = 0, 0
      local function make_row(i)
        local row = {}
        row.state = "new"
        if i > 0 then row.state = "valid" end
        if i > 5000 then large_count = large_count + 1 return row end
      end
      local rows = {}
      for i = 1, 10000 do rows[#rows + 1] = make_row(i) end
      for _, row in ipairs(rows) do
        local key_count = 0
        for _ in pairs(row) do key_count = key_count + 1 end
        if row.state ~= "valid" or key_count ~= 1 then wrong_count = wrong_count + 1 end
      end
      return wrong_count
    ]],
  },
  {
    name = "the metatable of a sunk table with a variable key (LuaJIT issue 1052)",
    expected = "inherited",
    source = [[
      local Class, key, i = { __index = { origin = "inherited" } }, tostring("name"), 0
      while true do
        i = i + 1
        local object = setmetatable({}, Class)
        rawset(object, key, i)
        if i == 5000 then return object.origin end
        key = "name"
      end
    ]],
  },
  {
    name = "a load from the table of the previous iteration (LuaJIT issue 994)",
    expected = 0,
    source = [[
      local wrong_count = 0
      for phase = 0, 1 do
        local count_flags = loadstring([=[
          local previous, count = { false }, 0
          for i = 1, 6000 do
            if previous[1] then count = count + 1 end
            previous = i % 2 == ... and { true } or { false }
          end
          return count
        ]=])
        if count_flags(phase) ~= 2999 + phase then wrong_count = wrong_count + 1 end
      end
      return wrong_count
    ]],
  },
  {
    name = "a load from a new table after a rehash (LuaJIT issue 980)",
    expected = 5000 * 5001 / 2,
    source = [[
      local sum = 0
      for i = 1, 5000 do
        local slots = { 0, 0, 0, 0, 0, 0, 0, 0 }
        slots[8] = i
        slots[1], slots[2], slots[3], slots[4], slots[5], slots[6] = nil
        slots.label = "sparse"
        sum = sum + slots[8]
      end
      return sum
    ]],
  },
  {
    name = "__newindex after a key is removed through an alias (LuaJIT issue 1133)",
    expected = 5000,
    source = [[
      local insert_count = 0
      local settings = setmetatable({ mode = 0, other = 0 }, {
        __newindex = function(self, key, value)
          insert_count = insert_count + 1
          rawset(self, key, value)
        end,
      })
      local keys = {}
      for i = 1, 10000 do keys[i] = i <= 5000 and "other" or "mode" end
      for i = 1, 10000 do
        local key = keys[i]
        settings.mode = 1
        settings[key] = nil
        settings.mode = 2
        rawset(settings, key, 3)
      end
      return insert_count
    ]],
  },
  {
    name = "a shift or rotation of a masked 64-bit integer (LuaJIT issue 1079)",
    expected = "15000 5000 5000",
    source = [[
      local id, shifted, left, right = 0x300000001ULL, 0, 0, 0
      for i = 1, 5000 do
        shifted = shifted + tonumber(bit.rshift(bit.band(id + i, 0xff00000000ULL), 32))
      end
      for i = 1, 5000 do
        left = left + tonumber(bit.rol(bit.band(id + 2 * i, 1), 40)) / 2 ^ 40
      end
      for i = 1, 5000 do
        right = right + tonumber(bit.ror(bit.band(id + 2 * i, 1), 24)) / 2 ^ 40
      end
      return shifted .. " " .. left .. " " .. right
    ]],
  },
  {
    name = "a pointer to a variadic function that changes in a loop (LuaJIT issue 1244)",
    expected = 2500,
    source = [[
      local ffi = require("ffi")
      ffi.cdef("int toupper(int); int tolower(int);")
      local converters = ffi.new("int (*[2])(int, ...)")
      converters[0] = ffi.cast("void *", ffi.C.toupper)
      converters[1] = ffi.cast("void *", ffi.C.tolower)
      local convert, distance = converters[0], 0
      for i = 1, 5000 do
        distance = distance + convert(65) - 65
        convert = converters[i % 2]
        convert(65)
      end
      return distance / 32
    ]],
  },
  {
    name = "a sum of doubles that is converted to a 64-bit integer (LuaJIT issue 1236)",
    expected = 0,
    source = [[
      local limits, wrong_count = { 2 ^ 53 }, 0
      for _ = 1, 5000 do
        local large = limits[1]
        if 0LL + (large + 1) ~= 0LL + large then wrong_count = wrong_count + 1 end
      end
      return wrong_count
    ]],
  },
  {
    name = "the quotient of two negated unsigned integers (LuaJIT issue 1499)",
    expected = 5000,
    source = [[
      local sum = 0
      for i = 1, 5000 do
        local dividend, divisor = 1ULL * i, 9ULL * i
        sum = sum + tonumber(-dividend / -divisor)
      end
      return sum
    ]],
  },
  {
    name = "a register that is renamed while a sunk table refers to it (LuaJIT issue 1295)",
    expected = 5001 * 5002 / 2 - 1,
    source = [[
      local labels, weights = {}, {}
      for i = 1, 5002 do labels[i], weights[i] = i % 1500 == 0 and "total" or i, i end
      local cursor, sum = { 1 }, 0
      while cursor[1] <= 5000 do
        local label = labels[ cursor[1] ] -- its type guard fails before the rename
        local index = cursor[1] + 1
        sum = sum + weights[index]
        if index > 9000 then return cursor end
        cursor = { index }
      end
      return sum
    ]],
  },
  {
    name = "an unsigned integer over 2^63 that is converted to a double",
    expected = 0,
    source = [[
      local function convert(i)
        return tonumber(0x8000000000000401ULL + 4096 * i)
      end
      local error_count = 0
      for i = 1, 5000 do
        error_count = error_count + (convert(i) == 2 ^ 63 + 4096 * i + 2048 and 0 or 1)
      end
      return error_count
    ]],
  },
  {
    name = "a comparison of an unsigned integer with a negative number",
    expected = 0,
    source = [[
      local first, change_count = 0xF000000000000000ULL > -1, 0
      for i = 1, 5000 do
        change_count = change_count + ((0xF000000000000000ULL + i > -1) == first and 0 or 1)
      end
      return change_count
    ]],
  },
  {
    name = "a 64-bit bitwise operation on a string",
    expected = 0,
    source = [[
      local masks, error_count = { "12", "12" }, 0
      for i = 1, 5000 do
        local masked = bit.band(0xFF00000000LL + i, masks[i % 2 + 1])
        error_count = error_count + (masked == bit.band(i, 12) and 0 or 1)
      end
      return error_count
    ]],
  },
}
