-- Moves the members that exist. ZADD XX CH does not count one that is at its point already,
-- so unless all have moved, it looks them up.
-- KEYS    the index
-- ARGV    expiry mode, ms; score, member, …
-- Reply   a byte for each member: 1 if it exists, else 0
-- Resend  changes no data
local key, mode, ms = KEYS[1], ARGV[1], ARGV[2]
local args, count = ARGV, #ARGV / 2 - 1
local flags = string.rep('\1', count)
if redis.call('ZADD', key, 'XX', 'CH', unpack(args, 3)) < count then
  for i = 1, count do
    args[i] = args[2 * i + 2] -- the members alone
  end
  local found = redis.call('ZMSCORE', key, unpack(args, 1, count))
  for i = 1, count do
    found[i] = found[i] and 1 or 0
  end
  flags = string.char(unpack(found))
end
expire(key, mode, ms)
return flags
