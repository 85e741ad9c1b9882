-- Typed into the REPL a line at a time, so every name is a global: a first look at some sales.
-- luacheck: ignore
---@diagnostic disable: lowercase-global
sales = sc:csvFile(os.getenv("INPUT"))
print(sales:count())
limit = 450
function is_large(sale) return sale.amount > limit end
function add(a, b) return a + b end
large = sales:filter(is_large)
print(large:map(function(sale) return sale.amount end):mean())
by_store = large:map(function(sale) return sale.store, sale.amount end):reduceByKey(add)
print(by_store:max(function(_, total) return total end))
