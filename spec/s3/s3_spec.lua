local shell = require("spec.support.shell")
local store = require("spec.s3.store")

local assert_prints, assert_fails = store.assert_prints, store.assert_fails

store.client_endpoint = store.proxy_endpoint

local READ_ONE = "print(sc:textFile('s3://data/one.txt'):first())"
local NO_KEYS = "AWS_ACCESS_KEY_ID= AWS_SECRET_ACCESS_KEY= "

local function build_save(directory, count, options)
  local code = "sc:range(1, %d, 1, %d):saveAsTextFile('s3://data/%s', { %s })"
  return code:format(count, count, directory, options or "")
end

describe("S3", function()
  setup(function()
    store.put_object("data", "")
    store.put_object("data/one.txt", "one\n")
  end)

  before_each(function()
    store.set_faults()
  end)

  describe("reading", function()
    it("follows the pages of a directory of 2,500 objects", function()
      store.put_object("data/many/[1-2500].txt", "1\n2\n")
      local rdd = sc:textFile("s3://data/many")
      assert.equal(7500, rdd:map(tonumber):sum())
      assert.is_true(rdd:getNumPartitions() < 250)
      assert.equal(2 * 25, sc:textFile("s3a://data/man?/*00.txt"):count())
    end)

    it("takes keys with spaces, plus signs and accents", function()
      store.put_object("data/odd%20%2B/a%20b%2Bc%26%3C%25%3D.txt", "1")
      store.put_object("data/odd%20%2B/caf%C3%A9.txt", "2")
      store.put_object("data/odd%20%2B/empty", "")
      assert.same({
        { "s3://data/odd +/a b+c&<%=.txt", "1" },
        { "s3://data/odd +/café.txt", "2" },
        { "s3://data/odd +/empty", "" },
      }, sc:wholeTextFiles("s3://data/odd +"):collect())
      sc:textFile("s3://data/odd +/café.txt"):saveAsTextFile("s3://data/é +&")
      assert.equal("2\n", store.send_request("data/%C3%A9%20%2B%26/part-00000"))
    end)

    it("splits an object into ranges", function()
      sc:range(1, 2e6, 1, 1):saveAsTextFile("s3://data/long")
      for _, count in ipairs({ 1, 7 }) do
        assert.equal(2e6 * (2e6 + 1) / 2, sc:textFile("s3://data/long", count):map(tonumber):sum())
      end
    end)

    it("fails if an object changes or is deleted", function()
      store.put_object("data/changing", "one\n")
      local rdd = sc:textFile("s3://data/changing")
      store.put_object("data/changing", "two\n")
      assert.matches("has changed", tostring(select(2, pcall(rdd.count, rdd))))
      store.send_request("data/changing", "-X DELETE")
      assert.matches("has changed", tostring(select(2, pcall(rdd.count, rdd))))
    end)

    it("loads libcurl, libcrypto and expat only for an s3:// path", function()
      local probe = [[
        for _, name in ipairs({ "libcurl", "libcrypto", "libexpat" }) do
          io.write(io.open("/proc/self/maps"):read("*a"):find(name) and "1" or "0")
        end ]]
      assert_prints("000one\n111", "sc:range(1, 2):count() " .. probe .. READ_ONE .. probe)
    end)

    it("signs requests with libcurl 8.14 or later", function()
      local directory = assert(os.getenv("SINTER_TEST_NEW_LIBCURL"))
      local code = [[
        sc:range(1, 3):saveAsTextFile("s3://data/curl é+=*")
        print(sc:textFile("s3://data/curl é+=*"):map(tonumber):sum())
        print(io.open("/proc/self/maps"):read("*a"):match("(%S+)/libcurl%.so"))]]
      assert_prints("6\n" .. directory .. "\n", code, "LD_LIBRARY_PATH=" .. shell.quote(directory))
    end)
  end)

  describe("saving", function()
    it("writes 1 GB in one part, and reads it back", function()
      local filler = ("x"):rep(2 ^ 16 - 8)
      local function build_line(n)
        return ("%07d"):format(n) .. filler
      end
      sc:range(1, 2 ^ 14, 1, 1):map(build_line):saveAsTextFile("s3://data/large")
      assert.matches("Length: 1073741824", store.send_request("data/large/part-00000", "--head"))
      local intact = sc:textFile("s3://data/large"):zipWithIndex():filter(function(text, index)
        return text == build_line(index)
      end)
      assert.equal(2 ^ 14, intact:count())
    end)

    it("supports every format, and checkpoints", function()
      local rows = { { id = 1, name = "a,b" }, { id = 2, name = "c" } }
      local function copy_row(row)
        return { id = row.id, name = row.name }
      end
      sc:parallelize(rows, 3):saveAsCsvFile("s3://data/csv", { compression = "gzip" })
      assert.same(rows, sc:csvFile("s3://data/csv"):map(copy_row):collect())
      sc:parallelize(rows, 3):saveAsJsonFile("s3://data/json")
      assert.same(rows, sc:jsonFile("s3://data/json"):collect())
      sc:pairs({ a = 1, b = 2 }):partitionBy(3):saveAsObjectFile("s3://data/objects")
      assert.is_true(sc:objectFile("s3://data/objects"):partitioner() == sinter.HashPartitioner(3))
      assert.same({ 2 }, sc:objectFile("s3://data/objects"):lookup("b"))
      assert_prints(
        "55\n",
        [[
        sc:setCheckpointDir("s3a://data/checkpoints")
        local rdd = sc:range(1, 10)
        for _ = 1, 4 do
          rdd = rdd:map(math.abs)
          rdd:checkpoint()
          rdd:count()
        end
        print(rdd:sum())]]
      )
      assert.is_true(select(2, store.list_keys("data/checkpoints"):gsub("_SUCCESS", "")) < 4)
    end)

    it("overwrites only its own directory, and only with overwrite", function()
      assert_prints("", build_save("over", 3))
      assert_fails("pass { overwrite = true }", build_save("over", 2))
      local cycle = "sc:textFile('s3a://data/over'):saveAsTextFile('s3://data/over/', { %s })"
      assert_fails("since this job reads", cycle:format("overwrite = true"))
      assert_prints("", build_save("over", 2, "overwrite = true"))
      store.put_object("data/over/mine", "")
      assert_fails("did not write mine", build_save("over", 1, "overwrite = true"))
      assert.equal("_SUCCESS mine part-00000-new part-00001-new", store.list_keys("data/over"))
    end)

    it("aborts the uploads of a failed job and of a crashed attempt", function()
      local code =
        "sc:range(1, 4, 1, 4):map(function(n) return %s end):saveAsTextFile('s3://data/a')"
      assert_fails("no fours", code:format("n < 4 and n or error('no fours')"))
      assert.same({ "", 0 }, { store.list_keys("data/a"), store.count_open_uploads("a") })
      assert.equal(
        0,
        select(2, store.run_sinter(code:format("sinter.task().attempt > 1 or os.exit(3)")))
      )
      assert.equal(0, store.count_open_uploads("a"))
    end)

    it("commits nothing if its driver is killed, and can be rerun", function()
      store.run_sinter([[
        local kill = "kill -9 " .. os.getenv("DRIVER")
        sc:range(1, 4, 1, 4):map(function(n) return n < 4 or os.execute(kill) end)
          :saveAsTextFile("s3://data/killed")]])
      assert.equal("", store.list_keys("data/killed"))
      assert.is_true(store.count_open_uploads("killed") > 0)
      assert.matches("owner: process", store.send_request("data/.killed.sinter-lease"))
      assert_prints("", build_save("killed", 4))
      assert.equal(0, store.count_open_uploads("killed"))
    end)

    it("marks an interrupted commit, and can be rerun", function()
      store.set_faults("deny 1 POST .*00001.uploadId")
      assert_fails("cannot commit s3://data/broken/part-00001", build_save("broken", 3))
      assert.equal("", store.list_keys("data/broken"))
      store.set_faults("deny 1 POST .*00001.uploadId", "deny 1 DELETE")
      assert_fails("cannot commit s3://data/broken/part-00001", build_save("broken", 3))
      assert.equal("_PENDING part-00000", store.list_keys("data/broken"))
      assert_fails("is a save that did not finish", "sc:textFile('s3://data/broken')")
      store.set_faults()
      assert_prints("", build_save("broken", 2))
      assert.equal("_SUCCESS part-00000 part-00001", store.list_keys("data/broken"))
    end)

    it("sends the checksums that an Object Lock bucket requires", function()
      store.send_request("locked", "-X PUT -H 'x-amz-bucket-object-lock-enabled: true'")
      store.set_faults("require-md5 1 PUT")
      for count = 1, 2 do
        local code = "sc:range(1, %d):saveAsTextFile('s3://locked/out', { overwrite = true })"
        assert_prints("", code:format(count))
        assert.equal(count, sc:textFile("s3://locked/out"):count())
      end
    end)

    it("fails if the store does not implement conditional writes", function()
      store.set_faults("not-implemented 1 PUT .*lease")
      assert_fails("cannot write the lease s3://data/.a.sinter-lease", build_save("a", 1))
    end)

    for index, case in ipairs({
      { "deny 1 PUT .*_PENDING", expected_count = 3, is_rolled_back = true },
      { "deny 1 POST .*00001.*uploadId", expected_count = 3, is_rolled_back = true },
      { "deny 1 POST .*00001.*uploadId", "deny 1 DELETE", expected_count = 3 },
      { "empty-result 1 POST .*00001.*uploadId", expected_count = 3, is_rolled_back = true },
      { "keep-alive-only 1 POST .*00001.*uploadId", expected_count = 3, is_rolled_back = true },
      { "partial-error 1 POST .*00001.*uploadId", expected_count = 3, is_rolled_back = true },
      { "partial-result 1 POST .*00001.*uploadId", expected_count = 3, is_rolled_back = true },
      { "web-page 1 POST .*00001.*uploadId", expected_count = 3, is_rolled_back = true },
      { "corrupt 1 PUT .*_SUCCESS", expected_count = 3 },
      { "web-page 1 PUT .*_SUCCESS", expected_count = 3 },
      { "deny 1 PUT .*_SUCCESS", expected_count = 3 },
      { "drop-response 1 PUT .*_SUCCESS", expected_count = 2 },
      { "deny 1 DELETE .*part-00001", expected_count = 2 },
      { "deny 1 DELETE .*_PENDING", expected_count = 2 },
    }) do
      it("keeps one whole output through an overwrite with " .. table.concat(case, ", "), function()
        local directory = "kept" .. index
        local function assert_record_count(count)
          for _, suffix in ipairs({ "", "/*", "/part-*" }) do
            local numbers = sc:textFile("s3://data/" .. directory .. suffix):map(tonumber)
            assert.same(sc:range(1, count):collect(), numbers:collect())
          end
        end
        sc:range(1, 3, 1, 3):saveAsTextFile("s3://data/" .. directory)
        store.set_faults(unpack(case))
        assert_fails(
          "s3://data/" .. directory,
          build_save(directory, 2, "overwrite = true"),
          "AWS_MAX_ATTEMPTS=1"
        )
        assert_record_count(case.expected_count)
        if case.is_rolled_back then
          assert.equal(
            "_SUCCESS part-00000 part-00001 part-00002",
            store.list_keys("data/" .. directory)
          )
        end
        store.set_faults()
        assert_prints("", build_save(directory, 1, "overwrite = true"))
        assert_record_count(1)
        assert.matches("^_SUCCESS part%-00000%S*$", store.list_keys("data/" .. directory))
      end)
    end
  end)

  describe("faults", function()
    local round_trip = [[
      local directory = "s3://data/faults-" .. os.getenv("DRIVER")
      sc:range(1, 2e6, 1, 2):saveAsTextFile(directory)
      assert(sc:lastJob().stages[1].tasksRun == 2)
      print(sc:textFile(directory, 5):map(tonumber):sum() == 2e6 * (2e6 + 1) / 2)
      assert(sc:lastJob().stages[1].tasksRun == 5)]]

    for _, rule in ipairs({
      "throttle 3 .",
      "drop-request 3 .",
      "drop-response 3 .",
      "truncate 3 GET",
      "drop-response 1 POST .*00001.uploadId",
      "late-error 2 POST .*uploadId",
      "partial-result 2 POST .*uploadId",
      "corrupt 2 PUT .*partNumber",
      "drop-response 2 PUT .*lease",
    }) do
      it("are retried without rerunning a task: " .. rule, function()
        store.set_faults(rule)
        assert_prints("true\n", round_trip)
        assert.is_true(store.get_fault_count() > 0)
      end)
    end

    it("end in an error if they persist", function()
      store.set_faults("throttle 1 .")
      assert_fails("the store keeps failing", READ_ONE, "AWS_MAX_ATTEMPTS=3")
      assert.equal(3, store.get_fault_count())
      store.set_faults("drop-request 1 .")
      assert_fails(
        "cannot read s3://data/one.txt at http://127.0.0.1",
        READ_ONE,
        "AWS_MAX_ATTEMPTS=2"
      )
    end)

    it("are explained", function()
      assert_fails("there is no such bucket", "sc:textFile('s3://absent/a')")
      assert_fails("there is no such bucket", "sc:range(1, 2):saveAsTextFile('s3://absent/a')")
      assert_fails(
        "there is no file or directory s3://data/absent",
        "sc:textFile('s3://data/absent')"
      )
      assert_fails("no file matches", "sc:textFile('s3://data/absent/*')")
      store.set_faults("redirect 1 .")
      assert_fails("the bucket is at another endpoint", READ_ONE)
      store.set_faults("web-page 1 .")
      assert_fails("not a valid S3 response", "sc:textFile('s3://data/many/')")
    end)
  end)

  describe("credentials", function()
    it("that are wrong or missing get a clear error", function()
      assert_fails("check AWS_ACCESS_KEY_ID", READ_ONE, "AWS_ACCESS_KEY_ID=unknown")
      assert_fails("check AWS_SECRET_ACCESS_KEY", READ_ONE, "AWS_SECRET_ACCESS_KEY=wrong")
      assert_fails("check AWS_SESSION_TOKEN", READ_ONE, "AWS_SESSION_TOKEN=wrong")
      assert_fails("contains whitespace", READ_ONE, "AWS_SESSION_TOKEN='a\nb: c'")
      assert_fails("no S3 credentials", READ_ONE, NO_KEYS)
    end)

    it("are redacted from errors, even if the store echoes them", function()
      store.set_faults("deny 1 .")
      local output = assert_fails("access is denied", READ_ONE, "AWS_SESSION_TOKEN=t0ken")
      assert.matches(
        "HTTP 403 AccessDenied: Got .*token: %[redacted%].*Signature=%[redacted%]",
        output
      )
      assert.not_matches("t0ken", output)
    end)

    it("come from a profile in the shared file", function()
      local file = os.tmpname()
      finally(function()
        os.remove(file)
      end)
      local text = "[default]\naws_access_key_id=unknown\naws_secret_access_key=wrong\n"
        .. "# aws_session_token = old\n[work]\r\n"
        .. "aws_access_key_id = %s\r\naws_secret_access_key = %s"
      shell.write(file, text:format(store.access_key, store.secret_key))
      local variables = NO_KEYS .. "AWS_SHARED_CREDENTIALS_FILE=" .. file
      assert_prints("one\n", READ_ONE, variables .. " AWS_PROFILE=work")
      assert_fails("does not know the access key", READ_ONE, variables)
    end)

    it("come from a credential_process, with the endpoint in a services section", function()
      local config, output = os.tmpname(), os.tmpname()
      finally(function()
        os.remove(config)
        os.remove(output)
      end)
      local json = '{ "Version": 1, "AccessKeyId": "%s", "SecretAccessKey": "%s" }'
      shell.write(output, json:format(store.access_key, store.secret_key))
      -- The profile's own endpoint keeps the requests on loopback if the section is ignored.
      local text = "[default]\nendpoint_url = %s\ncredential_process = cat %s\nservices = minio\n"
        .. "[services minio]\ns3 =\n  endpoint_url = %s\n"
      shell.write(config, text:format(store.mock_endpoint, output, store.endpoint))
      local variables = NO_KEYS .. "AWS_ENDPOINT_URL= AWS_CONFIG_FILE=" .. config
      assert_prints("one\n", build_save("process", 2) .. READ_ONE, variables)
    end)

    it("may be temporary, with a session token", function()
      local response = store.assume_role()
      local names = "AWS_ACCESS_KEY_ID='%s' AWS_SECRET_ACCESS_KEY='%s' AWS_SESSION_TOKEN='%s'"
      local variables = names:format(
        response:match("<AccessKeyId>(.-)<"),
        response:match("<SecretAccessKey>(.-)<"),
        response:match("<SessionToken>(.-)<")
      )
      assert_prints("one\n", build_save("temporary", 2) .. READ_ONE, variables)
    end)

    it("are not needed for a public bucket", function()
      store.put_object("public", "")
      store.put_object("public/a", "open\n")
      store.put_object(
        "public?policy=",
        [[{"Version": "2012-10-17", "Statement": [{"Effect": "Allow",
        "Principal": "*", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::public/*"}]}]]
      )
      local unsigned = NO_KEYS .. "AWS_NO_SIGN_REQUEST=yes"
      assert_prints("open\n", "print(sc:textFile('s3://public/a'):first())", unsigned)
      assert_fails("the bucket is not public", READ_ONE, unsigned)
    end)
  end)
end)
