--- A median-of-three quicksort that makes the same comparisons and moves as `table.sort`. It has
--- no upvalues, so that it can be copied with `string.dump`.
---@param list any[]
---@param less fun(a: any, b: any): any
return function(list, less)
  local stack, depth = {}, 0 -- the bounds of the ranges that are still unsorted
  local low, high = 1, #list
  while true do
    local middle = math.floor((low + high) / 2)
    if high > low and less(list[high], list[low]) then
      list[low], list[high] = list[high], list[low]
    end
    if high - low > 1 then
      if less(list[middle], list[low]) then
        list[middle], list[low] = list[low], list[middle]
      elseif less(list[high], list[middle]) then
        list[middle], list[high] = list[high], list[middle]
      end
    end

    if high - low > 2 then
      local pivot, up, down = list[middle], low + 1, high - 1
      list[middle], list[high - 1] = list[high - 1], pivot
      while true do
        while less(list[up], pivot) do
          if up >= high then
            error("invalid order function for sorting", 2)
          end
          up = up + 1
        end
        down = down - 1
        while less(pivot, list[down]) do
          if down <= low then
            error("invalid order function for sorting", 2)
          end
          down = down - 1
        end
        if down < up then
          break
        end
        list[up], list[down] = list[down], list[up]
        up = up + 1
      end
      list[high - 1], list[up] = list[up], list[high - 1]

      depth = depth + 2
      if up - low < high - up then
        stack[depth - 1], stack[depth], high = up + 1, high, up - 1
      else
        stack[depth - 1], stack[depth], low = low, up - 1, up + 1
      end
    elseif depth > 0 then
      low, high, depth = stack[depth - 1], stack[depth], depth - 2
    else
      return
    end
  end
end
