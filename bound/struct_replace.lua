-- Sets some fields of a hash and deletes others.
-- KEYS    the hash
-- ARGV    expiry mode, ms; a number n; n names and values to set; names to delete
-- Reply   1
-- Resend  safe
local last = 3 + ARGV[3]
-- Setting comes first, so that the key does not vanish and lose its expiry.
if last > 3 then
  redis.call('HSET', KEYS[1], unpack(ARGV, 4, last))
end
if last < #ARGV then
  redis.call('HDEL', KEYS[1], unpack(ARGV, last + 1))
end
expire(KEYS[1], ARGV[1], ARGV[2])
return 1
