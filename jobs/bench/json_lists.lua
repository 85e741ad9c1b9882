-- The ten most frequent tags.
local counts = sc:jsonFile(arg[1])
  :flatMap(function(post) return post.tags end)
  :map(function(tag) return tag, 1 end)
  :reduceByKey(function(a, b) return a + b end)

for _, tag in ipairs(counts:top(10, function(tag, count) return count, tag end)) do
  print(tag[1], tag[2])
end
