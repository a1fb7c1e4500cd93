-- Counts or merges the union of HyperLogLogs, some of them given as bytes.
-- KEYS    the handle's key; two temporary keys; the other HyperLogLogs
-- ARGV    expiry mode, ms; 'count', 'merge', or 'fold' for the union of the bytes alone; sketches
-- Reply   count: the estimate; merge: 1; fold: the bytes of the union
-- Resend  safe
local action, union, spare = ARGV[3], KEYS[2], KEYS[3]
local sources = {KEYS[1], unpack(KEYS, 4)}

local function run()
  for i = 4, #ARGV do
    redis.call('SET', spare, ARGV[i])
    redis.call('PFMERGE', union, spare)
    sources[#KEYS - 1] = union
  end
  if action == 'fold' then
    return redis.call('GET', union)
  elseif action == 'merge' then
    redis.call('PFMERGE', KEYS[1], unpack(sources))
    expire(KEYS[1], ARGV[1], ARGV[2])
    return 1
  end
  -- miniredis, where a HyperLogLog is no string, answers PFCOUNT of several keys
  -- with their sum.
  for _, key in ipairs(sources) do
    local kind = redis.call('TYPE', key).ok
    if kind == 'string' then
      break
    elseif kind ~= 'none' then
      for _, source in ipairs(sources) do
        redis.call('PFCOUNT', source) -- there PFMERGE may pass over a key of another type
      end
      redis.call('PFMERGE', spare, unpack(sources))
      return redis.call('PFCOUNT', spare)
    end
  end
  return redis.call('PFCOUNT', unpack(sources))
end

return withTempKeys(run, union, spare)
