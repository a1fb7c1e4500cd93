-- Describes a lock.
-- KEYS    the lock; its queue
-- Reply   its PTTL; the number of waiters
-- Resend  safe
return {redis.call('PTTL', KEYS[1]), redis.call('ZCOUNT', KEYS[2], '1', '+inf')}
