--- Steps that call a closure on each record, and output one record or none.
local null_keys = require("sinter.execution.codegen.null_keys")
local operands = require("sinter.execution.codegen.operands")
local record_errors = require("sinter.execution.codegen.record_errors")
local record_shapes = require("sinter.execution.codegen.record_shapes")

---@type table<string, sinter.StepKind>
local steps = {}

--- Emits a call of the step's closure whose results become the values of a record.
---@param code sinter.FunctionBuilder
---@param callee sinter.ClosureCall
---@param arguments sinter.Operand[]
---@param carried sinter.Operand[]
---@param follow sinter.Continuation
local function call_for_values(code, callee, arguments, carried, follow)
  callee:write_parameter_checks(code, arguments, 1)
  callee:call(code, arguments, carried, function(inner, results, still_carried)
    if callee.summary.ends_in_gsub and #results > 1 then
      record_errors.write_failure(inner, "%s", record_errors.GSUB_COUNT)
    else
      follow(inner, results, still_carried)
    end
  end)
end

function steps.map(operator, _, callee)
  callee.result_usage = "non_nil"
  function operator.generate(code, record)
    operands.track_record(code, operator, record)
    call_for_values(code, callee, record, {}, function(inner, results)
      if #results == 0 then
        return record_errors.write_failure(inner, "%s", record_errors.NIL_RECORD)
      elseif #results == 1 or results[1].is_only_result_if_nil then
        record_errors.require_present(inner, results[1], record_errors.NIL_RECORD)
      else
        results[1] = null_keys.convert_value(inner, results[1])
      end
      operator.next:write(inner, results)
    end)
  end
end

function steps.filterMap(operator, _, callee)
  callee.result_usage = "truthy"
  function operator.generate(code, record)
    operands.track_record(code, operator, record)
    call_for_values(code, callee, record, {}, function(inner, results)
      local first = results[1]
      if
        first
        and not first.absent
        and first.type
        and first.type ~= "nil"
        and first.type ~= "boolean"
      then
        operator.next:write(inner, results)
      elseif first then
        local is_kept = first.absent and ("not (%s)"):format(first.absent)
        inner:write_if(is_kept or operands.load(inner, first), function()
          first.present = true
          operator.next:write(inner, results)
        end)
      end
    end)
  end
end

function steps.filter(operator, _, callee)
  function operator.generate(code, record)
    operands.track_record(code, operator, record)
    callee:write_parameter_checks(code, record, 1)
    code:write_if(callee:write_test(code, record), function()
      operator.next:write(code, record)
    end)
  end
end

function steps.foreach(operator, step, callee)
  local find_change = require("sinter.serializer").watch_mutations(step.f)
  function operator.finish()
    record_errors.check_unchanged(find_change())
  end
  function operator.generate(code, record)
    operands.track_record(code, operator, record)
    callee:write_parameter_checks(code, record, 1)
    code:line("%s", callee:write_expression(code, record))
  end
end

function steps.mapValues(operator, _, callee)
  function operator.generate(code, record)
    record = record_shapes.to_key_value(code, operator, record)
    operands.track_record(code, operator, record)
    call_for_values(
      code,
      callee,
      operands.from(record, 2),
      { record[1] },
      function(inner, results, key)
        if #results == 0 then
          record_errors.write_failure(inner, "the function returned nothing; return the new value")
        else
          key[1].present = true
          operator.next:write(inner, operands.concat(key, results))
        end
      end
    )
  end
end

function steps.keyBy(operator, _, callee)
  callee.result_usage = "non_nil"
  function operator.generate(code, record)
    operands.track_record(code, operator, record)
    call_for_values(code, callee, record, record, function(inner, results, values)
      if callee.summary.arity == 0 then
        return record_errors.write_failure(inner, "the function returned nothing; return the key")
      end
      operator.next:write(inner, operands.concat({ null_keys.build_key(inner, results) }, values))
    end)
  end
end

steps.tag = steps.keyBy

function steps.append(operator, _, callee)
  function operator.generate(code, record)
    callee:call(code, {}, record, function(inner, results, values)
      operator.next:write(inner, operands.concat(values, results))
    end)
  end
end

return { steps = steps }
