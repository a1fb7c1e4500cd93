-- Writes a window back, if it is as it was read.
-- KEYS    the string
-- ARGV    expiry mode, ms; the window's offset, old bytes, new bytes
-- Reply   1 written; 0 the window has changed
-- Resend  changes no data, but replies 0
local key, offset, old, new = KEYS[1], ARGV[3], ARGV[4], ARGV[5]
if (redis.call('GETRANGE', key, offset, offset + #new - 1) or '') ~= old then
  return 0
end
redis.call('SETRANGE', key, offset, new)
expire(key, ARGV[1], ARGV[2])
return 1
