--- Access to the servers that tools/with-minio started: with curl, to check Sinter's results
--- independently, and from new Sinter processes.
local assert = require("luassert")
local shell = require("spec.support.shell")

local store = {}

store.proxy_endpoint = assert(os.getenv("SINTER_TEST_S3_PROXY"), "run these with `make test-s3`")
store.mock_endpoint = assert(os.getenv("SINTER_TEST_S3_MOCK"))
store.endpoint = assert(os.getenv("AWS_ENDPOINT_URL"))
store.access_key = assert(os.getenv("AWS_ACCESS_KEY_ID"))
store.secret_key = assert(os.getenv("AWS_SECRET_ACCESS_KEY"))

--- The endpoint of the Sinter processes that a spec starts. The spec files run in parallel, so only
--- one of them may select the proxy, whose fault rules are global.
store.client_endpoint = store.endpoint

---@param command string
---@return string output
local function run_checked(command)
  local output, status = shell.run(command)
  assert(status == 0, output)
  return output
end

---@param service string
---@param target string
---@param arguments string
---@return string body
local function send_signed_request(service, target, arguments)
  local command = "curl -sS --fail-with-body --aws-sigv4 aws:amz:us-east-1:%s"
    .. ' --user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" %s %s'
  local url = shell.quote(store.endpoint .. "/" .. target)
  return run_checked(command:format(service, arguments, url))
end

---@param target string The URL-encoded path and query, without the leading slash.
---@param arguments? string For curl.
---@return string body
function store.send_request(target, arguments)
  local header = "-H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "
  return send_signed_request("s3", target, header .. (arguments or ""))
end

--- Returns an STS response that contains temporary credentials.
---@return string
function store.assume_role()
  return send_signed_request("sts", "", "--data 'Action=AssumeRole&Version=2011-06-15'")
end

---@param target string
---@param content string
function store.put_object(target, content)
  store.send_request(target, "-X PUT --data-binary " .. shell.quote(content))
end

--- Returns the keys under `directory`, relative to it and separated by spaces.
---@param directory string A bucket and a key prefix, as in "data/out".
---@return string
function store.list_keys(directory)
  local bucket, prefix = (directory .. "/"):match("^(.-)/(.*)$")
  local listing = store.send_request(bucket .. "?list-type=2&prefix=" .. prefix:gsub("/", "%%2F"))
  local names = {}
  for key in listing:gmatch("<Key>(.-)</Key>") do
    names[#names + 1] = key:sub(#prefix + 1)
  end
  return table.concat(names, " ")
end

--- Counts the incomplete uploads to the first four parts of a directory in the bucket "data".
---@param directory string
---@return integer
function store.count_open_uploads(directory)
  local listings =
    store.send_request(("data?prefix=%s%%2Fpart-0000[0-3]&uploads="):format(directory))
  return select(2, listings:gsub("<UploadId>", ""))
end

---@param ... string Rules, in the format that proxy.py describes.
function store.set_faults(...)
  local rules = shell.quote(table.concat({ ... }, "\n"))
  run_checked(("curl -sS -X PUT --data-binary %s %s/faults"):format(rules, store.proxy_endpoint))
end

---@return integer
function store.get_fault_count()
  local count = run_checked(("curl -sS %s/faults"):format(store.proxy_endpoint))
  return tonumber(count) --[[@as integer]]
end

--- Returns a shell command that runs `code` in a new Sinter, with its process id in $DRIVER. A
--- lease that the process leaves behind expires in two seconds, unless `variables` says otherwise.
---@param code string
---@param variables? string Environment changes, as `NAME=value` separated by spaces.
---@return string
function store.build_command(code, variables)
  local command = "AWS_ENDPOINT_URL=%s SINTER_S3_LEASE_SECONDS=2 %s "
    .. [[sh -c 'DRIVER=$$ exec "$@"' sh %s --workers 2 -e %s]]
  return command:format(store.client_endpoint, variables or "", shell.sinter, shell.quote(code))
end

--- Runs `code` in a new Sinter. The output omits advice, and the notice of waiting for a lease.
---@param code string
---@param variables? string
---@return string output
---@return integer status
function store.run_sinter(code, variables)
  local output, status = shell.run(store.build_command(code, variables))
  return (shell.strip_advice(output):gsub("sinter: waiting up to [^\n]*\n", "")), status
end

---@param expected string The whole output.
---@param code string
---@param variables? string
function store.assert_prints(expected, code, variables)
  assert.same({ expected, 0 }, { store.run_sinter(code, variables) })
end

--- Also checks that the output contains no credentials.
---@param expected string A substring of the output.
---@param code string
---@param variables? string
---@return string output
function store.assert_fails(expected, code, variables)
  local output, status = store.run_sinter(code, variables)
  assert(status == 1 and output:find(expected, 1, true), output)
  assert(not output:find(store.access_key, 1, true), "the output contains the access key")
  assert(not output:find(store.secret_key, 1, true), "the output contains the secret key")
  return output
end

return store
