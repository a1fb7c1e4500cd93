-- Shows that the server runs scripts, which it does not while its writes are paused.
-- KEYS    one key, since a migrating slot may refuse two
-- Reply   whether it exists
-- Resend  safe
return redis.call('EXISTS', KEYS[1])
