-- Writes a window back, if it is as it was read.
-- KEYS    the string
-- ARGV    expiry mode, ms; the guard's offset and bytes; the window's offset, old bytes, new bytes
-- Reply   1 written; 0 the window has changed; 2 the guard has changed
-- Resend  changes no data, but replies 0
local key, guard, new = KEYS[1], ARGV[4], ARGV[7]
if #guard > 0 and redis.call('GETRANGE', key, ARGV[3], ARGV[3] + #guard - 1) ~= guard then
  return 2
end
if (redis.call('GETRANGE', key, ARGV[5], ARGV[5] + #new - 1) or '') ~= ARGV[6] then
  return 0
end
redis.call('SETRANGE', key, ARGV[5], new)
expire(key, ARGV[1], ARGV[2])
return 1
