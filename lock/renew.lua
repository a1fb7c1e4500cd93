-- Makes a lock last for at least a given time, if the token still has it.
-- KEYS    the lock
-- ARGV    the token; the time in ms
-- Reply   1 if the token has the lock, else 0
-- Resend  safe
if redis.pcall('GET', KEYS[1]) ~= ARGV[1] then
  return 0
end
-- It writes in any case, so that a WAIT on this connection covers the lock.
return redis.call('PEXPIRE', KEYS[1], math.max(ARGV[2] + 0, redis.call('PTTL', KEYS[1])))
