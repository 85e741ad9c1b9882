-- The country of each of the users' 50 regions.
return function(write)
  write("name,country\n")
  for region = 1, 50 do
    write("region%d,country%d\n", region, region % 7)
  end
end
