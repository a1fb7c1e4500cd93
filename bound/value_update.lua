-- Reads a string from its master, or replaces it if it is as it was read.
-- KEYS    the string
-- ARGV    expiry mode, ms; to replace it: 1 if it existed, else 0; its bytes; the new bytes
-- Reply   for a read, its bytes or nil; else 1 if it replaced them, or 0
-- Resend  safe for a read; else unsafe: it would seem to have failed
local stored = redis.call('GET', KEYS[1])
if #ARGV == 2 then
  return stored
elseif stored ~= (ARGV[3] == '1' and ARGV[4]) then
  return 0
end
redis.call('SET', KEYS[1], ARGV[5], 'KEEPTTL')
expire(KEYS[1], ARGV[1], ARGV[2])
return 1
