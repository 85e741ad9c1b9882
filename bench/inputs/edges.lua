-- 5M edges over 500,000 nodes. Low nodes are the targets of far more than their share.
return function(write, scaled)
  local nodes = scaled(500e3)
  write("source,target\n")
  for _ = 1, scaled(5e6) do
    write("%d,%d\n", math.random(nodes), 1 + math.floor(nodes * math.random() ^ 3))
  end
end
