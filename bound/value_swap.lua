-- Replaces a string if it holds the expected bytes.
-- KEYS    the string
-- ARGV    expiry mode, ms; the expected bytes; the new bytes
-- Reply   1 replaced, 0 not
-- Resend  unsafe: it would reply 0
if redis.call('GET', KEYS[1]) ~= ARGV[3] then
  return 0
end
redis.call('SET', KEYS[1], ARGV[4], 'KEEPTTL')
expire(KEYS[1], ARGV[1], ARGV[2])
return 1
