--- Runs the job that writes an RDD as a directory of part files, and commits the result.
local action = require("sinter.rdd.action")
local commit = require("sinter.datasource.commit")
local existing_output = require("sinter.datasource.commit.existing_output")
local file_source = require("sinter.rdd.io.file_source")
local file_system = require("sinter.datasource.file_system")
local output_columns = require("sinter.datasource.csv.output_columns")
local part_writer = require("sinter.datasource.commit.part_writer")
local partition_paths = require("sinter.datasource.partition_paths")
local suggestions = require("sinter.util.suggestions")

local save = {}

---@class sinter.SaveFormat
---@field write_parts fun(job: sinter.SaveJob): sinter.PartFile[] Calls `job:write_parts`.
---@field extension? string The extension of each part file, such as ".csv".
---@field option_types? table<string, string> The Lua types of each option that the format adds.
---@field has_own_compression? boolean If set, the `compression` option is rejected.
---@field has_fields? boolean Enables the options of `sinter.RecordSaveOptions`.

---@class sinter.SaveOptions
---@field overwrite? boolean Replaces the directory of an earlier save once the new one is complete.
---@field compression? "none"|"gzip"|"zstd"

---@class sinter.RecordSaveOptions: sinter.SaveOptions
---@field overwrite? boolean|"partitions" `"partitions"` replaces only the partitions with new data.
---@field append? boolean Adds files to the directory of an earlier save, or creates it.
---@field partitionBy? string|string[] The fields to write as `key=value` directories.

--- One save, from the check of its directory to its commit.
---@class sinter.SaveJob
---@field call sinter.Call
---@field rdd sinter.RDD
---@field options sinter.RecordSaveOptions
---@field partition_fields string[] The `partitionBy` option.
---@field committer sinter.Committer
---@field extension string
---@field existing_parts sinter.FileEntry[] The parts that the commit may retain.
---@field first_part_number integer
local SaveJob = {}
SaveJob.__index = SaveJob

local COMPRESSION_EXTENSIONS = { none = "", gzip = ".gz", zstd = ".zst" }

local RECORD_OPTION_TYPES =
  { append = "boolean", overwrite = "boolean|string", partitionBy = "string|table" }

---@param call sinter.Call
---@param value? string|string[]
---@return string[]
local function check_partition_fields(call, value)
  local fields, is_seen = type(value) == "table" and value or { value }, {}
  for _, name in ipairs(call:check_list(fields, "partitionBy")) do
    local is_valid = call:check_string(name, "each of partitionBy") ~= ""
      and not is_seen[name:lower()]
    is_seen[name:lower()] = call:expect(is_valid, name, "each of partitionBy", "a unique name")
  end
  return fields
end

---@param call sinter.Call
---@param options any
---@param format sinter.SaveFormat
---@return table
local function check_options(call, options, format)
  local option_types =
    { overwrite = "boolean", compression = not format.has_own_compression and "string" or nil }
  for _, added_types in ipairs({
    format.has_fields and RECORD_OPTION_TYPES or {},
    format.option_types,
  }) do
    for name, option_type in pairs(added_types) do
      option_types[name] = option_type
    end
  end
  local checked = call:check_options(options, option_types)
  checked.compression =
    call:check_choice(checked.compression or "none", "compression", { "gzip", "zstd", "none" })
  checked.partitionBy = check_partition_fields(call, checked.partitionBy)
  if type(checked.overwrite) == "string" then
    call:expect(
      checked.overwrite == "partitions",
      checked.overwrite,
      "overwrite",
      'a boolean or "partitions"'
    )
    if #checked.partitionBy == 0 then
      call:fail('overwrite = "partitions" needs the option partitionBy')
    end
  end
  if checked.append and checked.overwrite then
    call:fail("the options append and overwrite exclude each other; pass only one")
  end
  return checked
end

--- Sets `existing_parts` and `first_part_number`. Raises an error if the commit may not change the
--- output directory, or could delete a file that the job reads.
function SaveJob:check_directory()
  local call, directory, options = self.call, self.committer.directory, self.options
  local entries = existing_output.list_checked(call, directory, options.overwrite or options.append)
  local input = entries and not options.append and file_source.find_input_under(self.rdd, directory)
  if input then
    call:fail("cannot overwrite %s, since this job reads %s; choose another path", directory, input)
  end
  self.existing_parts, self.first_part_number = {}, 0
  if entries and (options.append or options.overwrite == "partitions") then
    local fields = self.partition_fields
    self.existing_parts =
      existing_output.find_compatible_parts(call, directory, entries, fields, self.extension)
    self.first_part_number = existing_output.get_next_part_number(entries)
  end
end

--- Runs a job that writes all records. If it is called again, the earlier files are discarded.
---@param create_writer sinter.WriterFactory Called in a task for each part file.
---@param settings? table
---@param value_names? string[] The field names of the values of a record without keys.
---@return sinter.PartFile[]
function SaveJob:write_parts(create_writer, settings, value_names)
  local committer, fields = self.committer, self.partition_fields
  local writer_step = {
    op = fields[1] and "keyedWriter" or "writer",
    create_kernel = part_writer.create_kernel,
    create_writer = create_writer,
    settings = settings,
    directory = committer.attempt_directory,
    partition_fields = fields,
    first_part_number = self.first_part_number,
    -- If the numbers continue, they alone make each name new.
    suffix = (self.first_part_number > 0 and "" or committer:get_part_suffix())
      .. self.extension
      .. COMPRESSION_EXTENSIONS[self.options.compression],
    compression = self.options.compression,
  }
  local steps, expected_names = { writer_step }, {}
  if fields[1] then
    local positions = {}
    for position, name in ipairs(value_names or {}) do
      positions[name] = position
    end
    steps = {
      {
        op = "writer",
        create_kernel = part_writer.create_splitter,
        fields = fields,
        positions = positions,
      },
      { op = "sort" },
      writer_step,
    }
  else
    for partition = 0, self.rdd._node.partitions - 1 do
      expected_names[partition + 1] =
        part_writer.format_part_name(writer_step.first_part_number + partition, writer_step.suffix)
    end
  end
  committer:prepare(expected_names)

  local parts = {}
  action.for_each_record(self.call, self.rdd, steps, function(name, path, commit_token, report)
    parts[#parts + 1] = { name = name, path = path, commit_token = commit_token, report = report }
    committer:prepare({ name })
  end)
  assert(fields[1] or #parts == #expected_names, "each partition must produce one part file")
  return parts
end

--- Raises an error if a partition field is nil in every record, and is a near miss of a field.
---@param parts sinter.PartFile[]
function SaveJob:check_partition_spelling(parts)
  for _, field in ipairs(parts[1] and self.partition_fields or {}) do
    local null_component = "/" .. partition_paths.format_directory_name(field, nil) .. "/"
    local has_value = false
    for _, part in ipairs(parts) do
      has_value = has_value or not ("/" .. part.name):find(null_component, 1, true)
    end
    local sample = has_value and {}
      or action.take_records(self.call, self.rdd, output_columns.SAMPLE_SIZE)
    local fields = output_columns.collect_fields(self.call, sample)
    local names = suggestions.get_sorted_names(fields.is_other_field)
    local nearest = suggestions.find_nearest(field, names)
      or suggestions.find_nearest(field, fields.row_columns)
    if
      nearest and not (fields.is_other_field[field] or output_columns.is_row_column(fields, field))
    then
      local message = "partitionBy has %q, but no record has that field; did you mean %q?"
      self.call:fail(message, field, nearest)
    end
  end
end

---@param format sinter.SaveFormat
function SaveJob:run(format)
  self:check_directory()
  local parts = format.write_parts(self)
  self:check_partition_spelling(parts)
  self:check_directory() -- It may have changed while the job ran.
  local replaces_partitions = self.options.overwrite == "partitions"
  self.committer:commit(
    parts,
    existing_output.merge_names(self.call, self.existing_parts, parts, replaces_partitions)
  )
end

--- Validates `options`, runs the job and commits it. A failure leaves `directory` unchanged.
---@param call sinter.Call
---@param rdd sinter.RDD
---@param directory string
---@param options? table `sinter.SaveOptions`, and those that `format` adds.
---@param format sinter.SaveFormat
function save.save_rdd(call, rdd, directory, options, format)
  directory = file_system.normalize_path(call, directory)
  if directory == "-" then
    call:fail("a save creates a directory; to write to standard output, print from toLocalIterator")
  end
  options = check_options(call, options, format)
  local job = setmetatable({
    call = call,
    rdd = rdd,
    options = options,
    partition_fields = options.partitionBy,
    extension = format.extension or "",
  }, SaveJob)
  job.committer = commit.open_committer(directory)
  local succeeded, error_value = pcall(job.run, job, format)
  job.committer:close()
  if not succeeded then
    error(error_value, 0)
  end
end

return save
