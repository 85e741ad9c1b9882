-- What each team spent, most first, from a file of 1,000 rows.
local teams = sc:csvFile(arg[1])
  :map(function(expense) return expense.team, expense.cost end)
  :reduceByKey(function(a, b) return a + b end)
  :sortBy(function(_, cost) return cost end, false)

for _, team in ipairs(teams:collect()) do
  print(team[1], team[2])
end
