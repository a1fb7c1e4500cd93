-- Adds or removes members in one command, and tells which of them were there before.
-- KEYS    the set or sorted set
-- ARGV    expiry mode, ms; the command that looks members up; the command that writes; how
--         many arguments it takes for each member, the member last; those arguments
-- Reply   for each member, what the lookup gave; nothing for a key of another type
-- Resend  unsafe: the reply would differ
local key, width = KEYS[1], ARGV[5] + 0
local before
if width == 1 then
  before = redis.pcall(ARGV[3], key, unpack(ARGV, 6))
else
  local members = {}
  for i = 1, (#ARGV - 5) / width do
    members[i] = ARGV[5 + i * width]
  end
  before = redis.pcall(ARGV[3], key, unpack(members))
end
if before.err then -- unless the key has another type, the lookup is forbidden
  return string.find(before.err, 'WRONGTYPE') and {} or redis.error_reply('NOPERM ' .. before.err)
end
redis.call(ARGV[4], key, unpack(ARGV, 6))
return tryExpire(key, ARGV[1], ARGV[2]) or before
