-- For each state: its orders, their mean value, and the share that came back.
local states = sc:csvFile(arg[1])
  :map(
    function(order)
      return {
        state = order.city:match(", (.+)$"),
        value = order.quantity * order.price,
        returned = order.status == "returned",
      }
    end
  )
  :groupBy(function(order) return order.state end)
  :mapValues(function(orders)
    local value, returned = 0, 0
    for _, order in ipairs(orders) do
      value, returned = value + order.value, returned + (order.returned and 1 or 0)
    end
    return #orders, value / #orders, returned / #orders
  end)

for _, state in ipairs(states:sortByKey():collect()) do
  print(unpack(state))
end
