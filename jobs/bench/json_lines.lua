-- Reads JSON Lines: the posts and their mean score in each language.
local languages = sc:jsonFile(arg[1])
  :map(function(post) return post.lang, 1, post.score end)
  :reduceByKey(function(n, sum, m, other_sum) return n + m, sum + other_sum end)

for _, language in ipairs(languages:sortByKey():collect()) do
  print(language[1], language[2], language[3] / language[2])
end
