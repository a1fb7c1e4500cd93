-- Combines bit sets, and counts or stores the result.
-- KEYS    the handle's key; the sources; two temporary keys, unless it stores AND, OR or XOR
-- ARGV    expiry mode, ms; 'count' or 'store'; AND, OR, XOR, DIFF or NOT; for NOT, the size in bits;
--         the number of sources
-- Reply   the number of set bits in the result
-- Resend  count: safe; store: unsafe, as the key may be a source
local store, logic, size = ARGV[3] == 'store', ARGV[4], ARGV[5] + 0
local last = 1 + ARGV[6]
local spare, universe = KEYS[last + 1], KEYS[last + 2]
local result = store and KEYS[1] or spare

-- BITOP DIFF came only with Redis 8.2.
local function subtract(from, taken, ...)
  if ... then
    redis.call('BITOP', 'OR', spare, taken, ...)
    taken = spare
  end
  redis.call('BITOP', 'AND', spare, taken, from)
  redis.call('BITOP', 'XOR', result, from, spare)
end

local function run()
  local mode, ms = surviving(KEYS[1], ARGV[1], ARGV[2])
  local length
  if logic == 'NOT' then
    -- The universe is the opposite of a string in which only the bits after size are set.
    if size % 8 == 0 then
      redis.call('SETBIT', universe, size - 1, 0)
    end
    for offset = size, 8 * math.ceil(size / 8) - 1 do
      redis.call('SETBIT', universe, offset, 1)
    end
    redis.call('BITOP', 'NOT', universe, universe)
    subtract(universe, KEYS[2])
  elseif logic == 'DIFF' and last > 2 then
    subtract(unpack(KEYS, 2, last))
  else
    length = redis.call('BITOP', logic == 'DIFF' and 'OR' or logic, result, unpack(KEYS, 2, last))
  end
  if length == 0 then -- there is no such key now
    return 0
  elseif store then
    expire(result, mode, ms)
  end
  return redis.call('BITCOUNT', result)
end

if not spare then
  return run()
end
return withTempKeys(run, spare, universe)
