-- Takes a lock or a permit, if there is room for the caller and for all who wait before it.
-- KEYS    the lock; its queue; the last fence; the record of this token's withdrawal
-- ARGV    the token; the TTL in ms; 1 to wait in the queue; a token to take out of it.
--         The last two may be left out.
-- Reply   the fence, if the token was unknown and is granted; or else the fence or 0,
--         1 if the token was known, the ms after which to ask again, whose turn it is,
--         and in a refusal the lock's name
-- Resend  safe: it recognises its token

-- expiresIn returns the ms until a holder expires, or -1 if none does.
local function expiresIn(lock, taken)
  if 0 < taken and taken < ALL then
    return call('ZRANGE', lock, '1', '1', 'WITHSCORES')[2] - milliseconds()
  end
  local ttl = call('PTTL', lock)
  if ttl == -1 then
    -- What is no string and never expires is no lock. This fails for it with WRONGTYPE.
    call('GET', lock)
  end
  return ttl
end

-- join returns 1 if token had its place already.
local function join(queue, token)
  local last = tonumber(call('ZRANGE', queue, '-1', '-1', 'WITHSCORES')[2]) or 0
  local added = call('ZADD', queue, 'NX', math.max(last, 0) + 1, token)
  keepAlive(queue, token)
  call('ZREMRANGEBYSCORE', queue, -milliseconds(), '0')
  return 1 - added
end

-- leave takes turns[i] out of the queue. Permits that have expired woke nobody, so it
-- wakes another whose turn it is, and also the one that moves up into a full window.
local function leave(queue, turns, i)
  local token = table.remove(turns, i)
  call('ZREM', queue, token)
  keepAlive(queue, token)
  wake(turns[1])
  if #turns == WINDOW - 1 then
    wake(call('ZRANGEBYSCORE', queue, '1', '+inf', 'LIMIT', #turns, '1')[1])
  end
end

local function run(keys, args)
  local lock, queue, fences, record = keys[1], keys[2], keys[3], keys[4]
  local token, ttl, waits, stray = args[1], args[2], args[3], args[4]
  if call('EXISTS', lock, queue, record) == 0 then
    return grant(lock, fences, token, ttl)
  elseif call('EXISTS', record) == 1 then
    -- It has been overtaken by its own withdrawal.
    return {0, 0, 0, '', ''}
  end

  local taken, holds = countTaken(lock, token)
  if holds then
    prolong(lock, token, ttl)
    return {nextFence(fences, ttl), 1, 0, '', ''}
  end

  if stray then
    call('ZREM', queue, stray)
  end
  local turns, promised, left = {}, ALL, nil
  if taken < ALL then
    turns, promised, left = front(queue, taken)
  end
  if fits(token, promised) and not (turns[1] and call('ZSCORE', queue, token)) then
    return grant(lock, fences, token, ttl)
  end
  for i, waiter in ipairs(turns) do
    if waiter == token then
      local fence = grant(lock, fences, token, ttl)
      leave(queue, turns, i)
      return {fence, 1, 0, '', ''}
    end
  end

  local retryIn = left or expiresIn(lock, taken)
  return {0, waits and join(queue, token) or 0, retryIn, turns[1] or '', lock}
end
