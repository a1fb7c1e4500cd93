-- Counts requests against a rate. The key holds a time in microseconds, a space, and how
-- much of the burst was in use then. That drains at the rate, and the key expires with it.
-- KEYS    the key
-- ARGV    the requests; the burst; the microseconds in which one drains; how many
--         microseconds the caller is willing to wait for its turn
-- Reply   1 if they were counted, else 0; what is left of the burst; the microseconds
--         until their turn
-- Resend  not safe: it would count them twice
local function run(keys, args)
  local key, wanted, burst, interval, patience = keys[1], args[1] + 0, args[2] + 0, args[3] + 0, args[4] + 0
  local now, used, elapsed = microseconds(), 0, 0
  local stored = call('GET', key)
  if stored then
    local at, amount = string.match(stored, '^(%d+) (%d+%.%d+)$')
    if not at then
      return {err = 'WRONGTYPE the key holds no rate limit'}
    end
    elapsed = now - at
    used = math.max(amount - math.max(elapsed, 0) / interval, 0)
  end

  local wait = math.max(math.ceil((used + wanted - burst) * interval), 0)
  local counted = wait <= patience
  if counted then
    used = used + wanted
  end
  -- After the clock has stepped back, draining must start from the new time.
  if counted and wanted > 0 or elapsed < 0 then
    call('SET', key, string.format('%.0f %.9f', now, used), 'PX', math.floor(used * interval / 1000) + 1)
  end
  return {counted and 1 or 0, math.max(math.floor(burst - used), 0), wait}
end
