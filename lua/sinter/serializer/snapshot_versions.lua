--- Numbers the snapshots of captured values, in the driver. Two plans have the same version for a
--- table, function or variable only if it is the same one and nothing that it reaches has changed
--- between their snapshots. A worker decodes such a value once for both plans.
local buffer = require("string.buffer")
local module_registry = require("sinter.serializer.module_registry")
local object_state = require("sinter.serializer.object_state")

local snapshot_versions = {}

--- The latest snapshot of one value. It refers to other records and never to the values, since
--- LuaJIT does not collect a weak key that its own entry reaches.
---@class sinter.VersionRecord
---@field version? integer
---@field contents? table The value's shallow state, with a record in place of each object.
---@field max_version? integer The highest version in existence when `version` was assigned.

---@type table<any, sinter.VersionRecord>
local object_records = setmetatable({}, { __mode = "k" })

---@type table<table, table<string, sinter.VersionRecord>> By environment and name.
local global_records = setmetatable({}, { __mode = "k" })

--- By `debug.upvalueid`, which is an address. A pin's function keeps the address from being reused.
---@type table<userdata, { holder: function, record: sinter.VersionRecord }>
local pins_by_upvalue = setmetatable({}, { __mode = "v" })

--- The pins of modules' upvalues, whose versions must last from one job to the next.
---@type table<table, true>
local module_pins = {}

local latest_version = 0

local IS_SCALAR = { ["nil"] = true, number = true, string = true, boolean = true }

---@param variable sinter.Variable An upvalue.
---@return { holder: function, record: sinter.VersionRecord }
local function pin_upvalue(variable)
  local owner, index = assert(variable.owner), assert(variable.index)
  local address = debug.upvalueid(owner, index)
  local pin = pins_by_upvalue[address]
  if not pin then
    local function holder()
      return index
    end
    debug.upvaluejoin(holder, 1, owner, index)
    pin = { holder = holder, record = {} }
    pins_by_upvalue[address] = pin
  end
  module_pins[pin] = module_registry.members[owner] and true or module_pins[pin]
  return pin
end

--- One pass over the values that a plan captures.
---@class sinter.Versioning
---@field encoder sinter.Encoder
---@field records table<integer, sinter.VersionRecord> By id in the image.
---@field pending integer[] The ids in `records` that are objects.
---@field parents table<sinter.VersionRecord, sinter.VersionRecord[]>
---@field changed sinter.VersionRecord[]
local Versioning = {}
Versioning.__index = Versioning

--- Notes that `parent` must get a new version whenever `record` does.
---@param parent sinter.VersionRecord
---@param record sinter.VersionRecord
---@return sinter.VersionRecord record
function Versioning:add_edge(parent, record)
  local parents = self.parents[record] or {}
  self.parents[record], parents[#parents + 1] = parents, parent
  if (record.version or 0) > (parent.max_version or 0) then
    self.changed[#self.changed + 1] = parent
  end
  return record
end

--- Returns the token that represents `value` in the contents of `parent`.
---@param value any
---@param parent? sinter.VersionRecord
---@return any
function Versioning:get_token(value, parent)
  if IS_SCALAR[type(value)] then
    return value
  end
  local id, record = self.encoder.ids[value], object_records[value] or {}
  object_records[value] = record
  if not self.encoder.contents[id] then
    return record -- it is serialised by path, or is immutable
  elseif not self.records[id] then
    self.records[id], self.pending[#self.pending + 1] = record, id
  end
  return parent and self:add_edge(parent, record) or record
end

---@param record sinter.VersionRecord
---@param contents table
function Versioning:update(record, contents)
  if not record.contents or object_state.find_difference(contents, record.contents) then
    record.contents, self.changed[#self.changed + 1] = contents, record
  end
end

---@param id integer
function Versioning:visit_object(id)
  local record, value, source = self.records[id], self.encoder.values[id], self.encoder.contents[id]
  local contents = {}
  if rawequal(value, source) then
    for key, item in next, source do
      contents[self:get_token(key, record)] = self:get_token(item, record)
    end
    contents[object_state.METATABLE] = self:get_token(debug.getmetatable(source), record)
  elseif type(value) == "function" then
    for i, variable in ipairs(source) do
      if self.records[variable.id] then
        contents[i] = self:add_edge(record, self.records[variable.id])
      else
        contents[i] = self:get_token(variable.value, record)
      end
    end
  else
    contents[1] = buffer.encode(source)
  end
  self:update(record, contents)
end

--- Gives a new version to each record that has changed or that reaches one that has.
function Versioning:propagate_changes()
  local previous_version, changed = latest_version, self.changed
  for _, record in ipairs(changed) do
    if (record.version or 0) <= previous_version then
      latest_version = latest_version + 1
      record.version = latest_version
      for _, parent in ipairs(self.parents[record] or {}) do
        changed[#changed + 1] = parent
      end
    end
  end
  for _, record in ipairs(changed) do
    record.max_version = latest_version
  end
end

---@param variable sinter.Variable
---@param pins table[] Receives the pin of an upvalue.
---@return sinter.VersionRecord? record Nil if the variable is constant.
local function get_variable_record(variable, pins)
  if variable.environment then
    local records = global_records[variable.environment] or {}
    global_records[variable.environment] = records
    records[variable.name] = records[variable.name] or {}
    return records[variable.name]
  elseif not variable.is_constant then
    pins[#pins + 1] = pin_upvalue(variable)
    return pins[#pins].record
  end
end

--- The versions of all that the functions of a finished `encoder` capture.
---@param encoder sinter.Encoder
---@return sinter.PlanHeader header, table? pins
function snapshot_versions.assign(encoder)
  local self = { encoder = encoder, records = {}, pending = {}, parents = {}, changed = {} }
  setmetatable(self, Versioning)
  local header, pins = {}, {}
  for _, variable in ipairs(encoder.variables) do
    local record = get_variable_record(variable, pins)
    local token = self:get_token(variable.value, record)
    if record then
      self.records[variable.id] = record
      self:update(record, { token })
    end
  end
  for _, id in ipairs(self.pending) do
    self:visit_object(id)
  end
  self:propagate_changes()
  for _, id in ipairs(self.pending) do
    header.objects = header.objects or {}
    header.objects[id] = self.records[id].version
  end
  for _, variable in ipairs(encoder.variables) do
    local record = self.records[variable.id]
    if record then
      header.variables = header.variables or {}
      header.variables[variable.id] = record.version
      if variable.is_assigned then
        header.assigned = header.assigned or {}
        table.insert(header.assigned, record.version)
      end
    end
  end
  return header, pins[1] and pins
end

jit.off(true, true) -- its walk branches at every value, so it would gather traces without end

return snapshot_versions
