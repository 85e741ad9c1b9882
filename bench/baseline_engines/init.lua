--- The engines that Sinter is measured against. Each is installed when it is first needed.
local shell = require("shell")

local function create_python_engine(name)
  return {
    name = name,
    has_query = function(query)
      local source = shell.read(("bench/baseline_queries/%s.py"):format(query)) or ""
      return source:find("\ndef " .. name .. "%(")
    end,
    command = function(query, workers)
      local prefix = shell.run("tools/conda-env columnar python-duckdb=1.5 polars=1.44")
      return {
        prefix .. "/bin/python",
        "-B",
        "bench/baseline_engines/run_query.py",
        name,
        query,
        workers,
      }
    end,
  }
end

local spark = {
  name = "spark",
  has_query = function(query)
    return shell.read(("bench/baseline_queries/%s.scala"):format(query))
  end,
  command = function(query, workers)
    shell.run("tools/spark bench")
    return { "tools/spark", "bench", "baselines." .. query, workers }
  end,
}

return { create_python_engine("duckdb"), create_python_engine("polars"), spark }
