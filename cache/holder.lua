-- Reads who has claimed a key.
-- KEYS    the key, by which a Ring finds the shard; its helper key
-- Reply   what the helper key holds, or nil
-- Resend  safe
return redis.call('GET', KEYS[2])
