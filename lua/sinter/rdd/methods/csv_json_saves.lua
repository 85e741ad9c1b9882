--- The actions that write CSV and JSON.
local csv_save = require("sinter.rdd.io.csv_save")
local json = require("sinter.datasource.json")
local save = require("sinter.rdd.io.save")

---@class sinter.RDD
local RDD = require("sinter.rdd")

---@class sinter.CsvSaveOptions: sinter.RecordSaveOptions
---@field columns? string[] Default: all fields of the records, or `column1`…
---@field header? boolean Whether each part file starts with the column names. Default: true.
---@field separator? string Default: a comma.
---@field spreadsheet? boolean Prefixes strings such as `=1+1` with `'`, so they are not formulas.

local CSV_OPTION_TYPES =
  { columns = "table", header = "boolean", separator = "string", spreadsheet = "boolean" }

--- Writes a new directory with a CSV file for each partition, all with the same columns. A table
--- with keys fills them by name, and a list or several values fill them in order.
---
---     local directory = os.tmpname() .. ".csv"
---     local totals = sc:pairs({ north = 12.5 }):coalesce(1)
---     totals:saveAsCsvFile(directory, { columns = { "store", "total" } })
---     sc:textFile(directory):collect() --> { "store,total", "north,12.5" }
---@param directory string
---@param options? sinter.CsvSaveOptions
function RDD:saveAsCsvFile(directory, options)
  local call = RDD._begin_call(self, "saveAsCsvFile")
  save.save_rdd(call, self, directory, options, {
    extension = ".csv",
    option_types = CSV_OPTION_TYPES,
    has_fields = true,
    write_parts = csv_save.write_parts,
  })
end

--- Writes a new directory with a JSON Lines file for each partition. A record with several values
--- becomes an array.
---
---     local directory = os.tmpname() .. ".json"
---     sc:parallelize({ { id = 7, tags = { "a" } } }):saveAsJsonFile(directory)
---     sc:textFile(directory):first() --> '{"id":7,"tags":["a"]}'
---@param directory string
---@param options? sinter.RecordSaveOptions
function RDD:saveAsJsonFile(directory, options)
  save.save_rdd(RDD._begin_call(self, "saveAsJsonFile"), self, directory, options, {
    extension = ".jsonl",
    has_fields = true,
    write_parts = function(job)
      return job:write_parts(json.create_writer)
    end,
  })
end
