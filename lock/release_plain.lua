-- A shortcut for release.lua, like acquire_free.lua: if every call gives only the token of
-- an exclusive holder, and nobody waits, three commands serve them all.
if #KEYS == 2 * calls and #ARGV == calls then
  local locks, queues = {}, {}
  for i = 1, calls do
    locks[i], queues[i] = KEYS[2 * i - 1], KEYS[2 * i]
  end
  if redis.call('EXISTS', unpack(queues)) == 0 then
    local replies, held = redis.call('MGET', unpack(locks)), true
    for i = 1, calls do
      held = held and replies[i] == ARGV[i]
      replies[i] = 1
    end
    if held then
      redis.call('DEL', unpack(locks))
      return calls == 1 and 1 or replies
    end
  end
end
