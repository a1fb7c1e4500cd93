-- Describes a group.
-- KEYS    the stream
-- ARGV    group, the lag up to which it is counted in any case
-- Reply   nil if there is no such group; otherwise the number of pending entries; the lag, or -1
--         if it must be counted; the ID last delivered; the lowest pending ID, or ''
-- Resend  safe
local key = KEYS[1]
local group = groupInfo(key, ARGV[1])
if not group then
  return false
end
local delivered, lag = group['last-delivered-id'], -1
if not redis.call('XRANGE', key, '-', delivered, 'COUNT', 1)[1] then
  lag = redis.call('XLEN', key)
elseif group['entries-read'] and group.lag and group.lag > tonumber(ARGV[2]) then
  -- Redis 6.2 keeps no such counts, and later versions lose them when entries are removed.
  -- Kvrocks can be one too high, which matters near 0.
  lag = group.lag
end
local oldest = redis.call('XPENDING', key, group.name, '-', '+', 1)[1]
return {group.pending, lag, delivered, oldest and oldest[1] or ''}
