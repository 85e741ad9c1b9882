--- The actions that write text and object files.
local save = require("sinter.rdd.io.save")
local text = require("sinter.datasource.text")

---@class sinter.RDD
local RDD = require("sinter.rdd")

--- Writes a new directory with a file for each partition and a line for each record. Tabs separate
--- a record's values, and tables are written as JSON. The directory appears atomically.
---
---     local directory = os.tmpname() .. ".text"
---     sc:pairs({ a = 1.5 }):saveAsTextFile(directory, { compression = "gzip" })
---     sc:textFile(directory):first() --> "a\t1.5"
---@param directory string
---@param options? sinter.SaveOptions
function RDD:saveAsTextFile(directory, options)
  local call = RDD._begin_call(self, "saveAsTextFile")
  save.save_rdd(call, self, directory, options, {
    write_parts = function(job)
      return job:write_parts(text.create_writer)
    end,
  })
end

--- Writes a new directory from which `sc:objectFile` reads the same records, of any type. The
--- directory appears atomically.
---
---     local directory = os.tmpname() .. ".objects"
---     sc:parallelize({ { id = 7 } }):saveAsObjectFile(directory)
---     sc:objectFile(directory):first().id --> 7
---@param directory string
---@param options? { overwrite: boolean? }
function RDD:saveAsObjectFile(directory, options)
  local object_io = require("sinter.rdd.io.object_io") -- Not loaded for text saves.
  object_io.save_rdd(RDD._begin_call(self, "saveAsObjectFile"), self, directory, options)
end
