-- sinter bench jobs/compare/coalesce_or_repartition.lua [ROWS]
--
-- coalesce(1) adds no shuffle, so one task does all the work above it. repartition(1) keeps that
-- work parallel, and pays to shuffle what comes out.
local rows = tonumber(arg[1]) or 2e6

return {
  name = "gather into one partition",
  grid = { steps = { 1, 100 } },
  setup = function(parameters)
    return sc:range(1, rows):map(function(x)
      for _ = 1, parameters.steps do
        x = x * 48271 % 2147483647
      end
      return x
    end)
  end,
  variants = {
    { name = "coalesce", run = function(numbers) return numbers:coalesce(1):max() end },
    { name = "repartition", run = function(numbers) return numbers:repartition(1):max() end },
  },
}
