-- Sets bits one after the other. BITFIELD would do, but not every server has it or numbers
-- its bits alike.
-- KEYS    the bit set
-- ARGV    expiry mode, ms; an offset and a value for each bit
-- Reply   the value that each had
-- Resend  unsafe: the reply would differ
local call, key, before = redis.call, KEYS[1], {}
for i = 1, #ARGV / 2 - 1 do
  before[i] = call('SETBIT', key, ARGV[2 * i + 1], ARGV[2 * i + 2])
end
return tryExpire(key, ARGV[1], ARGV[2]) or before
