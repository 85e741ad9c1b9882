local split_planner = require("sinter.datasource.split_planner")

local MB = 2 ^ 20

local function create_input(size, is_splittable)
  return { file = { path = "f", size = size }, cost = size + 100, is_splittable = is_splittable }
end

local function sum_split_sizes(splits)
  local total = 0
  for _, split in ipairs(splits) do
    total = total + split.stop - split.start
  end
  return total
end

describe("the default partition count", function()
  local resources = { worker_count = 4, worker_memory = 2048 * MB }

  it("is one for a tiny input", function()
    assert.equal(1, split_planner.get_default_partition_count(0, resources))
    assert.equal(1, split_planner.get_default_partition_count(MB, resources))
  end)

  it("is a multiple of the workers, with partitions of 16 to 64 MB", function()
    for _, cost in ipairs({ 64 * MB, 300 * MB, 1000 * MB, 123456 * MB }) do
      local count = split_planner.get_default_partition_count(cost, resources)
      assert.equal(0, count % 4)
      assert.is_true(cost / count >= 16 * MB and cost / count <= 64 * MB)
    end
  end)

  it("increases when worker memory is low", function()
    assert.equal(
      128,
      split_planner.get_default_partition_count(
        1024 * MB,
        { worker_count = 4, worker_memory = 64 * MB }
      )
    )
  end)
end)

describe("assigning files to partitions", function()
  it("splits a large file evenly", function()
    for _, splits in ipairs(split_planner.assign_splits({ create_input(7000, true) }, 7)) do
      assert.equal(1000, sum_split_sizes(splits))
    end
  end)

  it("packs small files whole", function()
    local inputs = {}
    for index = 1, 3000 do
      inputs[index] = create_input(50, true)
    end
    for _, splits in ipairs(split_planner.assign_splits(inputs, 3)) do
      assert.same({ 1000, 50000 }, { #splits, sum_split_sizes(splits) })
    end
  end)

  it("covers every byte once and in order, and splits only splittable files", function()
    math.randomseed(1)
    for _ = 1, 500 do
      local inputs = {}
      for index = 1, math.random(0, 6) do
        inputs[index] = create_input(math.random(0, 10 ^ math.random(0, 12)), math.random(2) == 1)
      end
      local count = math.random(40)
      local partitions = split_planner.assign_splits(inputs, count)
      assert.equal(count, #partitions)
      local file, offset = 1, 0
      for _, splits in ipairs(partitions) do
        for _, split in ipairs(splits) do
          assert(split.file_index == file and split.start == offset, "a gap or an overlap")
          assert(split.stop > split.start or split.size == 0, "an empty split")
          assert(
            inputs[file].is_splittable or split.stop == split.size,
            "an unsplittable file was split"
          )
          offset = split.stop
          if offset == split.size then
            file, offset = file + 1, 0
          end
        end
      end
      assert.equal(#inputs + 1, file)
    end
  end)
end)
