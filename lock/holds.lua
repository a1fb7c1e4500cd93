-- Tells whether a token has a lock or a permit.
-- KEYS    the lock
-- ARGV    the token
-- Reply   1 if the token is a holder, else 0
-- Resend  safe
local _, holds = countTaken(KEYS[1], ARGV[1])
return holds and 1 or 0
