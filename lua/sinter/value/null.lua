--- `sinter.null`: JSON's null, a value that, unlike nil, can be stored in a list or a field.
---
--- It is a NULL pointer, so it compares equal to nil, and `record.field == sinter.null` holds for a
--- JSON null field. Code that must tell the two apart tests `type(value) == "nil"`.
local ffi = require("ffi")

-- The struct is incomplete, so that arithmetic on the pointer is an error.
ffi.cdef("struct sinter_null;")
ffi.metatype("struct sinter_null", {
  __tostring = function()
    return "null"
  end,
})

return ffi.cast("struct sinter_null *", nil)
