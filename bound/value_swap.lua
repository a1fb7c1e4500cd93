-- Replaces a string if it holds the expected bytes.
-- KEYS    the string
-- ARGV    expiry mode, ms; the expected bytes; the new bytes
-- Reply   1 if it replaced them; else the bytes that it holds, or nil
-- Resend  unsafe: it would seem to have failed
local stored = redis.call('GET', KEYS[1])
if stored ~= ARGV[3] then
  return stored
end
redis.call('SET', KEYS[1], ARGV[4], 'KEEPTTL')
expire(KEYS[1], ARGV[1], ARGV[2])
return 1
