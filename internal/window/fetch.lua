-- GETRANGE as a script, which go-redis never sends to a replica.
-- KEYS    the string
-- ARGV    the first and the last offset
-- Reply   the bytes
-- Resend  safe
return redis.call('GETRANGE', KEYS[1], ARGV[1], ARGV[2])
