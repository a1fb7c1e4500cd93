-- A lock's key is a string with the token of its one holder, or else a sorted set of
-- those who share it, each with the time in ms at which its permit expires. MARK tells
-- that set from other people's, and keeps it from vanishing in mid-script.
local MARK = 'rediskit:permits'

-- ALL is how many permits an exclusive holder takes.
local ALL = 2 ^ 40

-- permits returns among how many holders a token may be, or nil if it must be alone.
local function permits(token)
  local slash = string.find(token, '/', 1, true)
  return slash and tonumber(string.sub(token, slash + 1))
end

-- countTaken returns how many permits are out, and whether token has one. What another
-- library keeps at the key counts as its holder.
local function countTaken(lock, token)
  local kind = call('TYPE', lock).ok
  if kind == 'none' then
    return 0, false
  elseif kind == 'string' then
    return ALL, call('GET', lock) == token
  elseif kind ~= 'zset' or not call('ZSCORE', lock, MARK) then
    return ALL, false
  end
  call('ZREMRANGEBYSCORE', lock, '0', milliseconds())
  return call('ZCARD', lock) - 1, call('ZSCORE', lock, token) and true
end

-- prolong makes the hold of token last for at least ttl. It writes in any case, so that
-- a WAIT on this connection covers the hold, and starts with a write that a server which
-- is out of memory allows.
local function prolong(lock, token, ttl)
  call('PEXPIRE', lock, math.max(ttl + 0, call('PTTL', lock)))
  if permits(token) then
    call('ZADD', lock, math.max(milliseconds() + ttl, call('ZSCORE', lock, token) + 0), token)
  end
end

-- expireWithLast makes a shared key vanish with its last permit.
local function expireWithLast(lock)
  local last = call('ZRANGE', lock, '-1', '-1', 'WITHSCORES')[2]
  call('PEXPIRE', lock, last - milliseconds())
end

-- grant makes token a holder, and returns its fence.
local function grant(lock, fences, token, ttl)
  if permits(token) then
    call('ZADD', lock, '-1', MARK, milliseconds() + ttl, token)
    expireWithLast(lock)
  else
    call('SET', lock, token, 'PX', ttl)
  end
  return nextFence(fences, ttl)
end
