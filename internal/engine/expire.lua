-- An expiry is a mode and a number of ms. The mode is '' for none, 'renew' for a TTL,
-- 'ifnone' for a TTL only where there is none, 'until' for a Unix time, or 'keep'.

-- tryExpire applies an expiry to a key that was just written. It returns nothing, or an
-- error reply.
local function tryExpire(key, mode, ms)
  local result
  if mode == 'renew' or mode == 'ifnone' and redis.pcall('PTTL', key) == -1 then
    result = redis.pcall('PEXPIRE', key, ms)
  elseif mode == 'until' then
    result = redis.pcall('PEXPIREAT', key, ms)
  end
  -- In a migrating slot, a key that the write has emptied counts as another node's.
  if type(result) == 'table' and not string.find(result.err, 'non local key') then
    return {err = 'ERR written without its expiry: ' .. result.err}
  end
end

-- expire is like tryExpire, and fails the script.
local function expire(key, mode, ms)
  local failed = tryExpire(key, mode, ms)
  if failed then
    error(failed.err, 0)
  end
end

-- surviving returns the expiry to apply after a write that replaces the key, and so
-- drops the one that it has. Call it before the write.
local function surviving(key, mode, ms)
  local left = (mode == 'keep' or mode == 'ifnone') and redis.call('PTTL', key) or -1
  if left >= 0 then
    return 'renew', string.format('%d', math.max(left, 1))
  end
  return mode, ms
end
