--- The callbacks that later layers register through `sinter.driver`, and that jobs call.
---@class sinter.DriverHooks
---@field tick_listeners sinter.TickListener[]
---@field adaptive_planner? sinter.AdaptivePlanner
return { tick_listeners = {} }
