-- These commands have a reply that means "nothing was written". Their key then keeps its expiry.
local refusals = {
  lmove = function(result) return not result end,
  smove = function(result) return result == 0 end,
  linsert = function(result) return result <= 0 end,
  bitfield = function(result) return not result[1] end,
}

-- A Lua number is exact only up to 2^53, so exact reads a larger counter again as text.
local EXACT = 9007199254740992
local function exact(command, key, field)
  if command == 'hincrby' then
    return redis.call('HGET', key, field)
  end
  return redis.call('GET', key)
end
