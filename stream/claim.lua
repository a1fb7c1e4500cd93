-- Takes one pending entry for a further try, if it is still idle. XAUTOCLAIM would not do:
-- it counts a try for entries that then only wait, and Redis 6.2 hides which are gone.
-- KEYS    the stream
-- ARGV    group, consumer, the least idle time in ms, ID
-- Reply   {} if the entry is not to be had; {tries} if it is gone from the stream, and is now
--         acknowledged; otherwise {tries with this one, its fields}
-- Resend  no: a second run finds the entry taken
local key, group, consumer, id = KEYS[1], ARGV[1], ARGV[2], ARGV[4]
local pending = pendingEntry(key, group, id)
if not pending or pending[3] < tonumber(ARGV[3]) then
  return {}
end
local entry = redis.call('XRANGE', key, id, id)[1]
if not entry then
  redis.call('XACK', key, group, id)
  return {pending[4]}
end
local tries = pending[4] + 1
redis.call('XCLAIM', key, group, consumer, 0, id, 'RETRYCOUNT', tries, 'JUSTID')
return {tries, entry[2]}
