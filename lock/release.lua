-- Releases a lock or leaves its queue, and wakes the waiter whose turn it is.
-- KEYS    the lock; unless its slot is migrating, its queue and the record of this release
-- ARGV    the token; the ms for which the key is to stay, or 0; the prefix of the channels
-- Reply   1 if the token had the lock, else 0
-- Resend  safe with the record, which holds the reply
local lock, queue, record, token = KEYS[1], KEYS[2], KEYS[3], ARGV[1]
local RECORD_TTL = '30000' -- ms; longer than go-redis's default timeouts and retries together

-- The first write must be one that a server which is out of memory allows.
local holder = redis.pcall('GET', lock)
local held = holder == token
if held and ARGV[2] == '0' then
  call('DEL', lock)
  holder = false
elseif held then
  call('PEXPIRE', lock, ARGV[2])
  call('SET', lock, 'released', 'KEEPTTL')
elseif record then
  call('ZREM', queue, token)
  held = call('GET', record) == '1'
end

if record then
  call('SET', record, held and '1' or '0', 'PX', RECORD_TTL)
  if call('EXISTS', queue) == 1 then
    local first = head(queue, math.floor(microseconds() / 1000))
    if first and not holder then
      -- The user may not be allowed to publish. Waiters then find out by their timers.
      redis.pcall('PUBLISH', ARGV[3] .. string.sub(first, 1, 16), first)
    end
  end
end
return held and 1 or 0
