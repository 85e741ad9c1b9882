--- The class of `sc`. A method module defines a method like this:
---
---     function Context:textFile(path)
---       local call = Context._begin_call(self, "textFile")
---       call:check_string(path, "the path")
---       local source = { op = "reader", open = text.open_line_reader, path = path }
---       return builder.create_source(call, { source = source, partitions = 4, bytes = 1e6 })
---     end
---@class sinter.Context
---@field _check_receiver fun(instance: any, name: string)
---@field _begin_call fun(instance: any, name: string): sinter.Call
local Context = require("sinter.rdd.class").new({
  name = "Context",
  type_name = "the context",
  hint = "call one of its methods, such as sc:range(1, 10)",
  receiver_name = "sc",
  method_modules = {
    "sinter.rdd.methods.collection_sources",
    "sinter.rdd.methods.shared_variables",
    "sinter.rdd.methods.workers_and_jobs",
    "sinter.rdd.methods.partitioning",
    "sinter.rdd.methods.persistence",
    "sinter.rdd.methods.file_sources",
    "sinter.rdd.methods.csv_json_sources",
  },
})

Context.__serialize = "the context works only in the driver; a task cannot make or run RDDs"

function Context.__tostring()
  return "sinter context"
end

return Context
