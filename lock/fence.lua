-- nextFence follows the clock, so that its key may expire. The key matters only while the
-- clock stands still or runs back, so a fault in it must not undo an acquire.
local function nextFence(fences, ttl)
  local now, kept = microseconds(), ttl + 60000
  local previous = tonumber(redis.pcall('SET', fences, now, 'PX', kept, 'GET')) or 0
  if previous < now then
    return now
  end
  call('SET', fences, previous + 1, 'PX', kept)
  return previous + 1
end
