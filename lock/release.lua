-- Releases a lock or a permit, or leaves the queue, and wakes those whose turn it is. If
-- the successor is among them, it gets its turn here and now.
-- KEYS    the lock; unless its slot is migrating, its queue; for a successor or a record,
--         the last fence; the record, if an acquire with this token may still arrive
-- ARGV    the token; the ms for which the hold is to stay, or 0; the token of a successor
--         and its TTL in ms. All but the first may be left out.
-- Reply   0 if the token was no holder; else 1, or the fence of the successor
-- Resend  safe, but it then answers 0
local RECORD_TTL = '30000' -- ms; longer than go-redis's default timeouts and retries together

-- letGo ends the hold of token, and returns how many permits stay out and whether it had
-- one. If none stays, the key is left for the caller to delete or overwrite: in a migrating
-- slot, a script cannot use a key that it has deleted. Here and below, the first write is
-- one that a server which is out of memory allows.
local function letGo(lock, token, keep)
  if not permits(token) and redis.pcall('GET', lock) == token then
    if keep == '0' then
      return 0, true
    end
    call('PEXPIRE', lock, keep)
    call('SET', lock, 'released', 'KEEPTTL')
    return ALL, true
  end

  local taken, held = countTaken(lock, token)
  if not held then
    return taken, false
  end
  call('ZREM', lock, token)
  if keep == '0' then
    taken = taken - 1
  else
    call('ZADD', lock, milliseconds() + keep, 'released:' .. token)
  end
  if taken > 0 then
    expireWithLast(lock)
  end
  return taken, true
end

local function run(keys, args)
  local lock, queue, fences, record = keys[1], keys[2], keys[3], keys[4]
  local token, keep, successor, ttl = args[1], args[2] or '0', args[3], args[4]
  local taken, held = letGo(lock, token, keep)
  local fence
  if record or queue and call('EXISTS', queue) == 1 then
    call('ZREM', queue, token)
    for _, waiter in ipairs((front(queue, taken))) do
      if held and waiter == successor then
        fence = grant(lock, fences, successor, ttl)
        call('ZREM', queue, successor)
        keepAlive(queue, successor)
      else
        wake(waiter)
      end
    end
  end
  if held and taken == 0 and not fence then
    call('DEL', lock)
  end
  if record then
    call('SET', record, held and '1' or '0', 'PX', RECORD_TTL)
  end
  return fence or held and 1 or 0
end
