-- The queue is a sorted set. A waiter is its token, with a rising positive score. A
-- Locker that has waiters is its id, the first 16 characters of their tokens, with
-- the time in ms until which it counts as alive, negated.
local call = redis.call

local function microseconds()
  local time = call('TIME')
  return time[1] * 1000000 + time[2]
end

-- head returns the first waiter whose Locker is alive, and for how many ms that
-- holds. It drops the dead before it, and returns '' if there were too many.
local function head(queue, now)
  for _ = 1, 1000 do
    local token = call('ZRANGEBYSCORE', queue, '1', '+inf', 'LIMIT', '0', '1')[1]
    if not token then
      call('DEL', queue)
      return nil
    end
    local left = -(call('ZSCORE', queue, string.sub(token, 1, 16)) or 0) - now
    if left > 0 then
      return token, left
    end
    call('ZREM', queue, token)
  end
  return '', 0
end
