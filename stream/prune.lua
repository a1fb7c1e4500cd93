-- Deletes the names of consumers that have no entries, and have left or are silent. Deleting
-- a name drops its entries, so the check must be in the same step. A consumer that is still
-- alive loses nothing: its next read makes the name again.
-- KEYS    the stream
-- ARGV    group, the least idle time in ms, names to delete however long they have been idle
-- Reply   0, or the error NOGROUP
-- Resend  safe
local key, group = KEYS[1], ARGV[1]
if not groupInfo(key, group) then
  return redis.error_reply('NOGROUP the group is missing')
end
for _, record in ipairs(redis.call('XINFO', 'CONSUMERS', key, group)) do
  local consumer = byName(record)
  local name = consumer.name
  local unused = name == ARGV[3] or name == ARGV[4] or consumer.idle >= tonumber(ARGV[2])
  if unused and not redis.call('XPENDING', key, group, '-', '+', 1, name)[1] then
    redis.call('XGROUP', 'DELCONSUMER', key, group, name)
  end
end
return 0
