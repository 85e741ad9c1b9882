-- The likes and shares that verified users got, by their country.
local countries = sc:jsonFile(arg[1])
  :filter(function(post) return post.user.verified end)
  :map(function(post) return post.user.address.country, post.metrics.likes, post.metrics.shares end)
  :reduceByKey(function(likes, shares, a, b) return likes + a, shares + b end)

for _, country in ipairs(countries:sortByKey():collect()) do
  print(unpack(country))
end
