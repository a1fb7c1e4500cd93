-- The queue is a sorted set. A waiter is its token, with a rising positive score. A
-- Locker that has waiters is its id, the first 16 characters of their tokens, with
-- the time in ms until which it counts as alive, negated.
local ALIVE = 1500 -- ms; see heartbeat in waiting.go

-- WINDOW is how many waiters that share a lock are let in at a time.
local WINDOW = 64

local function lockerOf(token)
  return string.sub(token, 1, 16)
end

local function keepAlive(queue, token)
  call('ZADD', queue, -(milliseconds() + ALIVE), lockerOf(token))
  call('PEXPIRE', queue, 2 * ALIVE)
end

-- head returns the first waiter whose Locker is alive, and for how many ms that
-- holds. It drops the dead before it, and returns '' if there were too many.
local function head(queue)
  for _ = 1, 1000 do
    local token = call('ZRANGEBYSCORE', queue, '1', '+inf', 'LIMIT', '0', '1')[1]
    if not token then
      call('DEL', queue)
      return nil
    end
    local left = -(call('ZSCORE', queue, lockerOf(token)) or 0) - milliseconds()
    if left > ALIVE then
      -- The clock has stepped back.
      keepAlive(queue, token)
      return token, ALIVE
    elseif left > 0 then
      return token, left
    end
    call('ZREM', queue, token)
  end
  return '', 0
end

local function fits(token, taken)
  return taken < (permits(token) or 1)
end

-- front returns the waiters whose turn it is while so many permits are taken; how many
-- are taken or promised for one who comes now; and the ms that the first has to live.
local function front(queue, taken)
  local first, left = head(queue)
  if not first then
    return {}, taken
  elseif not fits(first, taken) then
    return {}, ALL
  elseif not permits(first) then
    return {first}, ALL, left
  end
  local most = math.min(WINDOW, permits(first) - taken)
  local turns = {}
  for i, waiter in ipairs(call('ZRANGEBYSCORE', queue, '1', '+inf', 'LIMIT', '0', most)) do
    if not fits(waiter, taken) then
      return turns, ALL, left
    end
    turns[i] = waiter
    taken = taken + 1
  end
  return turns, #turns < most and taken or ALL, left
end

-- The user may not be allowed to publish. Waiters then find out by their timers.
local function wake(token)
  if token then
    redis.pcall('PUBLISH', 'rediskit:lock:' .. lockerOf(token), token)
  end
end
