--- The command-line settings of this process. `sinter.cli` sets the fields before the first job.
---@class sinter.Settings
---@field workers integer? Per machine. `driver.get_parallelism()` gives the number in effect.
---@field partitions integer? The default partition count of a source.
---@field memory integer? Bytes for all workers of a machine. See also `driver.get_memory_budget()`.
---@field tmp string? The parent of the scratch directory.
---@field cluster "slurm"?
---@field report string? The file for `--report`.
---@field ui boolean?
return {}
