--- The context's methods that read text and object files.
local file_source = require("sinter.rdd.io.file_source")
local listing = require("sinter.datasource.listing")
local text = require("sinter.datasource.text")

---@class sinter.Context
local Context = require("sinter.rdd.context")

---@class sinter.TextOptions
---@field partitions? integer The exact partition count.
---@field encoding? string A name that `iconv` knows, such as "latin1". Without it, bytes are kept.

---@param call sinter.Call
---@param path string|string[]
---@param options? integer|sinter.TextOptions
---@param reads_whole_files? boolean
---@return sinter.RDD
local function create_text_rdd(call, path, options, reads_whole_files)
  local min_partition_count = type(options) == "number" and options or nil
  local checked = min_partition_count and {}
    or call:check_options(options, { partitions = "number", encoding = "string" })
  local rdd = file_source.create_rdd(call, {
    files = listing.list_files(call, path),
    partition_count = checked.partitions,
    min_partition_count = min_partition_count,
    encoding = checked.encoding,
    is_unsplittable = reads_whole_files,
    reader = {
      open = reads_whole_files and text.open_whole_file_reader or text.open_line_reader,
      encoding = checked.encoding,
    },
  })
  return rdd
end

--- The lines of text files, without their line ends. Files that end in `.gz`, `.zst`, `.bz2` or
--- `.xz` are decompressed.
---
---     local directory = os.tmpname() .. ".text"
---     sc:parallelize({ "one", "two" }):saveAsTextFile(directory)
---     sc:textFile(directory):collect() --> { "one", "two" }
---@param path string|string[] A file, directory or glob, a list of them, or `-` for standard input.
---@param options? integer|sinter.TextOptions A number is the minimum partition count.
---@return sinter.RDD
function Context:textFile(path, options)
  return create_text_rdd(Context._begin_call(self, "textFile"), path, options)
end

--- One record for each file: its path and its content.
---
---     local directory = os.tmpname() .. ".text"
---     sc:parallelize({ "one", "two" }, 1):saveAsTextFile(directory)
---     sc:wholeTextFiles(directory):values():collect() --> { "one\ntwo\n" }
---@param path string|string[] A file, directory or glob, a list of them, or `-` for standard input.
---@param options? integer|sinter.TextOptions A number is the minimum partition count.
---@return sinter.RDD
function Context:wholeTextFiles(path, options)
  return create_text_rdd(Context._begin_call(self, "wholeTextFiles"), path, options, true)
end

--- The records that `saveAsObjectFile` wrote. A saved directory keeps its partitions and its hash
--- partitioner, so it can be joined without a shuffle.
---
---     local directory = os.tmpname() .. ".objects"
---     sc:pairs({ a = 1, b = 2 }):partitionBy(3):saveAsObjectFile(directory)
---     sc:objectFile(directory):partitioner() == sinter.HashPartitioner(3) --> true
---@param path string|string[] A directory, file or glob, or a list of them.
---@return sinter.RDD
function Context:objectFile(path)
  local object_io = require("sinter.rdd.io.object_io") -- Not loaded for text sources.
  return object_io.load_rdd(Context._begin_call(self, "objectFile"), path)
end
