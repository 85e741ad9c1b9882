local Sandbox = require("spec.support.sandbox")
local cluster = require("spec.cluster.cluster")
local shell = require("spec.support.shell")

local MEGABYTE = 2 ^ 20

--- Returns the bytes that the head's interfaces have received and sent, by name.
---@param counters string The text of /proc/net/dev.
local function parse_traffic(counters)
  local interfaces = {}
  for name, fields in counters:gmatch("(%w+):([%d ]+)") do
    local received, sent = fields:match("^ *(%d+)" .. (" +%d+"):rep(7) .. " +(%d+)")
    interfaces[name] = { received = tonumber(received), sent = tonumber(sent) }
  end
  return interfaces
end

describe("on a cluster", function()
  local sandbox = Sandbox.for_each_test()

  it("the example jobs print what they do on one machine", function()
    local script = [[
      for job in %s/jobs/*.lua; do
        "$sinter" --partitions 5 --workers 6 "$job" >expected
        allocate "$sinter" --partitions 5 --cluster slurm "$job" >output
        test -s expected
        diff expected output
      done]]
    cluster.run_script(sandbox, script:format(shell.quote(cluster.repository_root)))
  end)

  it("workers are sized from the allocation", function()
    sandbox:write(
      "job.lua",
      [[
      for _, worker in ipairs(sc:workers()) do io.write(worker.host, " ") end
      print(require("sinter.driver").get_worker_memory_limit() / 2 ^ 20)
    ]]
    )
    local output = cluster.run_script(
      sandbox,
      [[
      allocate --mem=1G "$sinter" --cluster slurm job.lua
      salloc --quiet --nodelist=n2,n3 --nodes=2 --mem-per-cpu=200M "$sinter" --cluster slurm job.lua
    ]]
    )
    assert.equal("n1 n1 n2 n2 n3 n3 256\nn2 n3 100\n", output)
  end)

  it("a job's GPU and task options do not break the step on each node", function()
    sandbox:write(
      "job.lua",
      [[
      local function get_gpu_count() return os.getenv("SLURM_GPUS_ON_NODE") end
      print(table.concat(sc:range(1, 2, 1, 2):map(get_gpu_count):collect(), " "))
    ]]
    )
    local output = cluster.run_script(
      sandbox,
      [[
      for options in --gpus=2 '--gpus=2 --cpus-per-gpu=2' '--ntasks=2 --gpus-per-task=1' \
          '--gpus=2 --ntasks-per-gpu=2' '--gpus-per-node=1 --ntasks-per-node=2' \
          --gpus=4 --gpus=3; do
        sbatch --quiet --wait -N2 $options --output=errors \
          --wrap "'$sinter' --cluster slurm job.lua"
        cat errors
      done
    ]]
    )
    assert.matches("^" .. ("1 1\n"):rep(5) .. "2 2\n[12] [12]\n$", output)
  end)

  it("blocks go from node to node, and never through the driver", function()
    local expected = cluster.get_expected_output(sandbox)
    local interfaces = parse_traffic(cluster.run_script(
      sandbox,
      [[
      run_job &
      wait_until test -e reducing
      for node in n1 n2 n3; do
        test "$(on-node $node ls "$TMPDIR" | grep -c .)" = 1
        on-node $node sh -c 'ls "$TMPDIR"/sinter-scratch-$(hostname)-*/block-*' >/dev/null
      done
      touch resume
      wait $!
      are_all_clean
      cat /proc/net/dev
    ]]
    ))
    assert.equal(expected, (sandbox:run("cat output")))
    for _, node in ipairs({ "n1", "n2", "n3" }) do
      assert.is_true(interfaces[node].received > MEGABYTE and interfaces[node].sent > MEGABYTE)
    end
    assert.is_true(interfaces.switch.received + interfaces.switch.sent < MEGABYTE)
  end)

  it("a broadcast crosses the network once for each node", function()
    sandbox:write(
      "job.lua",
      [[
      local random_bytes = assert(io.open("/dev/urandom")):read(8 * 2 ^ 20)
      local shared = sc:broadcast(random_bytes)
      print(sc:range(1, 60, 1, 60):map(function() return #shared.value / 2 ^ 20 end):sum())
    ]]
    )
    local sent =
      parse_traffic(cluster.run_script(sandbox, "run_job; cat /proc/net/dev")).switch.sent
    assert.equal("480\n", (sandbox:run("cat output")))
    assert.is_true(sent > 8 * MEGABYTE and sent < 3.25 * 8 * MEGABYTE, sent)
  end)

  it("cached partitions, killWorker, prints and an early stop work as on one machine", function()
    sandbox:write(
      "job.lua",
      [[
      local cached = sc:parallelize({ 1, 2, 3, 4, 5, 6 }, 6):cache()
      print(cached:sum(), cached:cartesian(cached):count())
      sc:killWorker(3)
      print(cached:coalesce(1):sum(), #sc:workers())
      local large = sc:range(1, 3e6, 1, 6):repartition(2)
      print(#large:take(2), large:count())
      sc:range(1, 1):foreach(function() print("from a task") end)
    ]]
    )
    assert.equal(
      "21\t36\n21\t6\n2\t3000000\nfrom a task\n",
      cluster.run_script(sandbox, "run_job; cat output")
    )
  end)

  it("a batch job reads from S3 and saves to it", function()
    sandbox:write(
      "job.lua",
      [[
      sc:range(1, 1e5, 1, 6):saveAsTextFile("s3://data/numbers")
      print(sc:textFile("s3://data/numbers"):map(tonumber):repartition(4):sum())
    ]]
    )
    sandbox:write(
      "submit.sh",
      [[
      curl -sS --fail -X PUT --aws-sigv4 aws:amz:us-east-1:s3 "$AWS_ENDPOINT_URL/data" \
        --user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \
        -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD'
      sbatch --quiet --wait -N3 --no-kill --output=output --wrap "'$1' --cluster slurm job.lua"
      cat output
    ]]
    )
    local script = 'SINTER_TEST_S3_HOST=10.88.0.100 %s/tools/with-minio sh submit.sh "$sinter"'
    assert.equal(
      "5000050000\n",
      cluster.run_script(sandbox, script:format(shell.quote(cluster.repository_root)))
    )
  end)

  it("a node without the input is named", function()
    sandbox:write("job.lua", "sc:textFile('input/lines'):count()")
    local output = cluster.run_script(
      sandbox,
      [[
      mkdir input && seq 9 >input/lines
      on-node n2 mount -t tmpfs tmpfs "$PWD/input"
      ! salloc --quiet --nodelist=n2 "$sinter" --cluster slurm job.lua
    ]]
    )
    assert.matches("input/lines.*\n  node:   n2\n", output)
  end)

  it("a node with another version is named, and so is one with none", function()
    sandbox:write("job.lua", "sc:range(1, 9):count()")
    local version = require("sinter.util.version")
    local pattern, other = version:gsub("%.", "[.]"), version:gsub("%d", "9")
    local output = cluster.run_script(
      sandbox,
      ([[
      sed 's/%s/%s/' "$sinter" >other && chmod +x other
      on-node n2 mount --bind "$PWD/other" "$sinter"
      run_job || cat errors
      wait_until are_all_clean
      on-node n2 mount --bind /dev/null "$sinter"
      run_job || cat errors
    ]]):format(pattern, other)
    )
    assert.matches("node n2 has Sinter 9+%.9+%.9+ .* install the same build", output)
    assert.matches("node n2 did not start", output)
  end)
end)
