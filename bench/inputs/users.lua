-- 1M users in 50 regions.
return function(write, scaled)
  write("id,region\n")
  for id = 1, scaled(1e6) do
    write("%d,region%d\n", id, math.random(50))
  end
end
