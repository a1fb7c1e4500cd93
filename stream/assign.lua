-- Gives entries an owner and an idle time, as far as the consumer still has them.
-- KEYS    the stream
-- ARGV    group, consumer, the new owner, the idle time in ms, how many tries to take back, IDs
-- Reply   0
-- Resend  safe: tries are taken back only together with a change of owner
local key, group, consumer, owner = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
for i = 6, #ARGV do
  local id = ARGV[i]
  local pending = pendingEntry(key, group, id)
  -- From Redis 7.0, XCLAIM forgets an entry that is gone, and nobody could report it.
  if pending and pending[2] == consumer and redis.call('XRANGE', key, id, id)[1] then
    local tries = math.max(pending[4] - ARGV[5], 0)
    redis.call('XCLAIM', key, group, owner, 0, id, 'IDLE', ARGV[4], 'RETRYCOUNT', tries, 'JUSTID')
  end
end
return 0
