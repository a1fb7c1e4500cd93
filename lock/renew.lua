-- Makes a lock or a permit last for at least a given time, if the token still has it.
-- KEYS    the lock
-- ARGV    the token; the time in ms
-- Reply   1 if the token is a holder, else 0
-- Resend  safe
local function run(keys, args)
  local lock, token, ttl = keys[1], args[1], args[2]
  local _, holds = countTaken(lock, token)
  if not holds then
    return 0
  end
  prolong(lock, token, ttl)
  return 1
end
