-- Runs busted in this interpreter. Debian's `busted` command would start PUC Lua.

-- `require` looks beside the script first, and would take this file for the library.
package.preload.busted = function()
  return require("busted.init")
end

require("sinter.assertions") -- So that `assert.same` can compare `sinter.null`.
require("busted.runner")({ standalone = false })
