local Sandbox = require("spec.support.sandbox")
local shell = require("spec.support.shell")

describe("the command line", function()
  local sandbox = Sandbox.for_each_test()

  it("gives a script its arguments as lua does", function()
    sandbox:write("job.lua", "#!/bin/sinter\nprint(arg[-2], arg[-1], arg[0], #arg, ...)")
    local output = sandbox:run("sinter --workers 1 job.lua --workers 'a b'")
    assert.equal("--workers\t1\tjob.lua\t2\t--workers\ta b\n", output)
  end)

  it("runs -l and -e in order, before the script", function()
    sandbox:write("greeting.lua", "print('module')")
    sandbox:write("job.lua", "print(x)")
    local output = sandbox:run("sinter -e 'print(1)' -lgreeting -ex=2 -- job.lua")
    assert.equal("1\nmodule\n2\n", output)
  end)

  it("runs stdin when told to, or when it is no terminal", function()
    assert.equal("a\n", (sandbox:run("echo 'print(...)' | sinter - a")))
    assert.equal("true\n", (sandbox:run("echo 'print(sc == sinter.context())' | sinter")))
  end)

  it("prints its version and its help", function()
    assert.matches("^Sinter %d+%.%d+%.%d+ %(LuaJIT [^\n]*\n$", (sandbox:run("sinter -v")))
    local help, status = sandbox:run("sinter --help 2>/dev/null")
    assert.matches("--memory SIZE", help, 1, true)
    assert.equal(0, status)
  end)

  it("finds modules beside the script, in the driver and in tasks", function()
    sandbox:run("mkdir jobs")
    sandbox:write("jobs/double.lua", "return function(x) return 2 * x end")
    sandbox:write(
      "jobs/job.lua",
      [[local doubled = sc:range(1, 3):map(function(x) return require("double")(x) end)
        print(require("double")(1), doubled:sum())]]
    )
    assert.equal("2\t12\n", (sandbox:run("sinter jobs/job.lua")))
  end)

  it("applies --workers, --partitions and --memory", function()
    local script = [[
      local memory_budget = require("sinter.driver").get_memory_budget()
      print(#sc:workers(), sc:range(1, 100):getNumPartitions(), memory_budget)]]
    assert.equal(
      "3\t7\t1610612736\n",
      (sandbox:run_job(script, "--workers 3 --partitions=7 --memory 1.5g"))
    )
  end)

  it("starts a worker for each CPU that it may use", function()
    local first_cpu = [[$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)]]
    local command = ("taskset -c %s %s -e 'print(#sc:workers())'"):format(first_cpu, shell.sinter)
    assert.equal("1\n", (sandbox:run(command)))
  end)

  for call, message in pairs({
    ["--wrkers 2"] = 'unknown option "--wrkers"',
    ["--workers"] = "--workers needs a value",
    ["--workers 0"] = "--workers needs an integer from 1",
    ["--partitions 2.5"] = "--partitions needs an integer from 1",
    ["--memory 512"] = "such as 512M or 8G",
    ["--memory lots"] = "such as 512M or 8G",
    ["--cluster yarn"] = "--cluster can only be slurm",
    ["missing.lua"] = "cannot open missing.lua",
  }) do
    it("exits with 2 for " .. call, function()
      local output, status = sandbox:run("sinter " .. call)
      assert.matches(message, output, 1, true)
      assert.equal(2, status)
    end)
  end

  it("prints an error with the user's frames only, and exits with 1", function()
    local output, status = sandbox:run_job("local function fail()\n  error('boom')\nend\nfail()")
    assert.equal(
      "sinter: job.lua:2: boom\n  at job.lua:2, in function 'fail'\n"
        .. "  at job.lua:4, in the main chunk\n",
      output
    )
    assert.equal(1, status)
  end)

  it("exits with 1 for a syntax error, and when stdout cannot be written", function()
    assert.equal(1, (select(2, sandbox:run_job("x = = 1"))))
    assert.equal(1, (select(2, sandbox:run("sinter -e 'print(1)' >/dev/full"))))
  end)

  it("names --tmp when its directory is missing", function()
    local output, status = sandbox:run_job("sc:range(1, 2):count()", "--tmp nowhere")
    assert.matches(
      "in nowhere: No such file or directory; choose another with --tmp",
      output,
      1,
      true
    )
    assert.equal(1, status)
  end)

  it("says how to get a Slurm allocation when there is none", function()
    local output, status = sandbox:run("unset SLURM_JOB_ID; sinter --cluster slurm -e ''")
    assert.matches("sbatch -N3 --no-kill --wrap", output, 1, true)
    assert.equal(2, status)
  end)

  it("turns the JIT off with its switch", function()
    local command = "export SINTER_DISABLE=%s; sinter -e 'print((jit.status()))'"
    assert.equal("false\n", (sandbox:run(command:format("jit"))))
    assert.equal("true\n", (sandbox:run(command:format(""))))
  end)
end)
