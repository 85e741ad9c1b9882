-- 5M lines of 100 bytes with their ends. The first 10 are a key that no other line has, so that
-- there is only one sorted order.
local LETTERS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

local function letter(number)
  return LETTERS:byte(number % #LETTERS + 1)
end

local function random_text(size)
  local characters = {}
  for index = 1, size do
    characters[index] = string.char(letter(math.random(#LETTERS)))
  end
  return table.concat(characters)
end

local function write_five_letters(write, number)
  for _ = 1, 5 do
    write("%c", letter(number))
    number = math.floor(number / #LETTERS)
  end
end

return function(write, scaled)
  local filler = random_text(2 ^ 20)
  for line = 1, scaled(5e6) do
    write_five_letters(write, math.random((#LETTERS) ^ 5))
    write_five_letters(write, line)
    local start = math.random(#filler - 89)
    write("%s\n", filler:sub(start, start + 88))
  end
end
