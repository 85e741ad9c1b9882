-- The ten pairs of tags that most often share a post.
local counts = sc:jsonFile(arg[1])
  :mapMulti(function(emit, post)
    for _, a in ipairs(post.tags) do
      for _, b in ipairs(post.tags) do
        if a < b then
          emit(a .. "+" .. b, 1)
        end
      end
    end
  end)
  :reduceByKey(function(a, b) return a + b end)

for _, pair in ipairs(counts:top(10, function(tags, count) return count, tags end)) do
  print(pair[1], pair[2])
end
