-- Deletes the periods of a rolling filter.
-- KEYS    the rolling filter's name, which only routes the call; the periods
-- Reply   how many existed
-- Resend  unsafe: it would reply 0
return redis.call('UNLINK', unpack(KEYS, 2))
