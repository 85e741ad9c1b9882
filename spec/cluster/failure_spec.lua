local Sandbox = require("spec.support.sandbox")
local cluster = require("spec.cluster.cluster")

describe("a job on a cluster", function()
  local sandbox, expected

  lazy_setup(function()
    sandbox = Sandbox.new()
    expected = cluster.get_expected_output(sandbox)
  end)

  lazy_teardown(function()
    sandbox:remove()
  end)

  before_each(function()
    sandbox:run("rm -f reducing resume output errors")
    sandbox:write("job.lua", cluster.PAUSING_JOB)
  end)

  --- Runs `script` in the middle of the shuffle.
  local function run_during_shuffle(script)
    return cluster.run_script(
      sandbox,
      "export SINTER_NODE_TIMEOUT=4; run_job & wait_until test -e reducing\n" .. script
    )
  end

  local function assert_recovers(lost_node, script)
    run_during_shuffle(script .. "\nwait $!")
    assert.equal(expected, (sandbox:run("cat output")))
    local errors = sandbox:run("cat errors")
    assert.matches("lost node " .. lost_node .. ".* %-%-no%-kill.*maps rerun: [1-9]", errors)
    assert.equal(1, select(2, errors:gsub("lost node", "")), errors)
  end

  it("is exact after a node dies", function()
    assert_recovers("n2", "crash-node n2; touch resume")
  end)

  it("is exact after a node hangs", function()
    assert_recovers(
      "n3 %(its heartbeat stopped",
      [[
      on-node n3 sh -c 'kill -STOP $(pgrep --exact sinter)'
      touch resume
    ]]
    )
  end)

  it("is exact after a node is cut off, and rejects the node when it reconnects", function()
    assert_recovers(
      "n1 %(its heartbeat stopped",
      [[
      ip link set n1 down
      wait_until grep -q 'lost node n1' errors
      ip link set n1 up
      wait_until is_clean n1
      touch resume
    ]]
    )
  end)

  it("is exact with 1% of packets lost", function()
    local counters = cluster.run_script(
      sandbox,
      [[
      for node in n1 n2 n3; do
        on-node $node ip link set eth0 gso_max_segs 1
        on-node $node nft 'add table ip loss
          add chain ip loss input { type filter hook input priority 0; }
          add rule ip loss input iif eth0 numgen inc mod 100 == 99 counter drop'
      done
      touch resume
      run_job
      on-node n1 nft list ruleset
    ]]
    )
    assert.is_true(tonumber(counters:match("packets (%d+)")) > 20, counters)
    assert.equal(expected, (sandbox:run("cat output")))
  end)

  it("loses no node to a busy closure or a busy driver", function()
    sandbox:write(
      "job.lua",
      [[
      local function spin()
        local stop = os.time() + 7
        while os.time() < stop do end
      end
      sc:range(1, 1):foreach(spin)
      os.execute("sleep 9")
      print(sc:range(1, 9):repartition(6):count(), #sc:workers())
    ]]
    )
    assert.equal(
      "9\t6\n",
      cluster.run_script(sandbox, "SINTER_NODE_TIMEOUT=3 run_job; cat output errors")
    )
  end)

  it("fails when every node is lost", function()
    local errors =
      run_during_shuffle("for n in n1 n2 n3; do crash-node $n; done; wait $! || cat errors")
    assert.matches("collect failed: every node of the allocation has been lost", errors, 1, true)
  end)

  it("leaves nothing after scancel", function()
    cluster.run_script(
      sandbox,
      [[
      sbatch --quiet -N3 --no-kill --output=errors --wrap "'$sinter' --cluster slurm job.lua"
      wait_until test -e reducing
      scancel 1
      wait_until are_all_clean
    ]]
    )
  end)

  it("leaves nothing on the nodes when the driver is killed", function()
    run_during_shuffle([[
      kill -KILL "$(pgrep --ns $$ --nslist pid --exact sinter)"
      wait_until are_all_clean
    ]])
  end)

  it("leaves nothing on a node that stays cut off", function()
    run_during_shuffle("ip link set n2 down; wait_until is_clean n2")
  end)

  it("closes connections that lack the secret, and continues", function()
    run_during_shuffle([[
      get_port() { "$@" ss -Hltnp | awk -F '[: ]+' '/"sinter"/ && !/"salloc"/ { print $5 }'; }
      for target in 10.88.0.100/$(get_port env) 10.88.0.2/$(get_port on-node n2); do
        for request in 'GET / HTTP/1.0\r\n\r\n' ''; do
          exec 5<>/dev/tcp/$target
          printf "$request" >&5
          timeout 30 cat <&5 >/dev/null 2>&1 || test $? != 124
        done
        for key in "-psk_identity sinter -psk $(printf %064d 1)" ''; do
          timeout 30 openssl s_client -brief -connect ${target/\//:} $key \
            </dev/null 2>handshake_log && exit 1
          grep -q alert handshake_log
        done
      done
      touch resume
      wait $!
    ]])
    assert.equal(expected, (sandbox:run("cat output")))
    assert.equal("maps rerun: 0\n", (sandbox:run("grep -v ': advice: ' errors")))
  end)

  it("opens no port when it runs on one machine instead", function()
    cluster.run_script(
      sandbox,
      [[
      "$sinter" job.lua >output 2>errors &
      wait_until test -e reducing
      ss -Hatnp >sockets
      # The Slurm controller's listener proves that `ss` shows process names.
      grep -q '"slurmctld"' sockets
      grep sinter sockets && exit 1
      touch resume
      wait $!
    ]]
    )
  end)
end)
