-- Takes a lock if it is free and the caller is first in its queue.
-- KEYS    the lock; its queue; the record of this token's release; the last fence
-- ARGV    the token; the TTL in ms; 1 to wait in the queue; a token to take out of it, or ''
-- Reply   the fence; or the ms after which to ask again, and whose turn it is if the lock is free
-- Resend  safe: it recognises its token
local lock, queue, record, fences = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local token, ttl = ARGV[1], ARGV[2]
local ALIVE = 1500 -- ms; see heartbeat in waiting.go
local now = microseconds()

-- A fence follows the clock, so that its key may expire. The key matters only
-- while the clock stands still or runs back.
local function fence()
  local kept = ttl + 60000
  local previous = tonumber(call('SET', fences, now, 'PX', kept, 'GET')) or 0
  if previous < now then
    return now
  end
  call('SET', fences, previous + 1, 'PX', kept)
  return previous + 1
end

if call('EXISTS', lock, queue, record) == 0 then
  call('SET', lock, token, 'PX', ttl)
  return fence()
elseif call('EXISTS', record) == 1 then
  return {0, ''} -- it has been overtaken by its own withdrawal
end

local holder = call('GET', lock)
if holder == token then
  -- It writes again, so that a WAIT on this connection covers the lock.
  call('PEXPIRE', lock, math.max(ttl + 0, call('PTTL', lock)))
  return tonumber(call('GET', fences)) or fence()
end

local ms = math.floor(now / 1000)
if ARGV[4] ~= '' then
  call('ZREM', queue, ARGV[4])
end
local first, left
if not holder then
  first, left = head(queue, ms)
  if not first or first == token then
    call('SET', lock, token, 'PX', ttl)
    if first then
      call('ZREM', queue, token)
      head(queue, ms)
    end
    return fence()
  end
end

if ARGV[3] == '1' then
  local last = tonumber(call('ZRANGE', queue, '-1', '-1', 'WITHSCORES')[2]) or 0
  call('ZADD', queue, 'NX', math.max(last, 0) + 1, token)
  call('ZADD', queue, -(ms + ALIVE), string.sub(token, 1, 16))
  call('ZREMRANGEBYSCORE', queue, -ms, '0')
  call('PEXPIRE', queue, 2 * ALIVE)
end
return {left or call('PTTL', lock), first or ''}
