-- Some commands have a reply that means "nothing was written". Their key then keeps its expiry.
-- refusalOf returns the test for that reply, or nothing. A table of them would be built anew at
-- each call of a script.
local function refusalOf(command)
  if command == 'lmove' then
    return function(result) return not result end
  elseif command == 'smove' then
    return function(result) return result == 0 end
  elseif command == 'linsert' then
    return function(result) return result <= 0 end
  elseif command == 'bitfield' then
    return function(result) return not result[1] end
  end
end

-- A Lua number is exact only up to 2^53, so exact reads a larger counter again as text.
local EXACT = 9007199254740992
local function exact(command, key, field)
  if command == 'hincrby' then
    return redis.call('HGET', key, field)
  end
  return redis.call('GET', key)
end
