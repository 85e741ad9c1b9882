---@meta
-- For editors: the globals that a job starts with.

sinter = require("sinter")

---@type sinter.Context
sc = sinter.context()
