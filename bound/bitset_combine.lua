-- Combines bit sets, and counts or stores the result.
-- KEYS    the handle's key; two temporary keys; the sources
-- ARGV    expiry mode, ms; 'count' or 'store'; AND, OR, XOR, DIFF or NOT; for NOT, the size in bits
-- Reply   the number of set bits in the result
-- Resend  count: safe; store: unsafe, as the key may be a source
local store, logic, size = ARGV[3] == 'store', ARGV[4], ARGV[5] + 0
local spare, universe = KEYS[2], KEYS[3]
local result = store and KEYS[1] or spare

-- BITOP DIFF came only with Redis 8.2.
local function subtract(from, ...)
  redis.call('BITOP', 'OR', spare, ...)
  redis.call('BITOP', 'AND', spare, spare, from)
  redis.call('BITOP', 'XOR', result, from, spare)
end

local function run()
  if logic == 'NOT' then
    redis.call('SETBIT', universe, size - 1, 0)
    redis.call('BITOP', 'NOT', universe, universe)
    for offset = size, 8 * math.ceil(size / 8) - 1 do
      redis.call('SETBIT', universe, offset, 0)
    end
    subtract(universe, KEYS[4])
  elseif logic == 'DIFF' and #KEYS > 4 then
    subtract(unpack(KEYS, 4))
  else
    redis.call('BITOP', logic == 'DIFF' and 'OR' or logic, result, unpack(KEYS, 4))
  end
  if store then
    expire(result, ARGV[1], ARGV[2])
  end
  return redis.call('BITCOUNT', result)
end

return tidily(run, spare, universe)
