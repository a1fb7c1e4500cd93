-- Finds the first bit with a value in a range of bits. BITPOS takes one only from Redis 7.0.
-- KEYS    the bit set
-- ARGV    the first and the last offset; the value
-- Reply   the offset, or nil
-- Resend  safe
local key, at, last, value = KEYS[1], ARGV[1] + 0, ARGV[2] + 0, ARGV[3] + 0
repeat
  if redis.call('GETBIT', key, at) == value then
    return at
  end
  at = at + 1
until at > last or at % 8 == 0
if at > last then
  return false
end

local found
if value == 1 then
  found = redis.call('BITPOS', key, 1, at / 8, math.floor(last / 8))
else
  -- Given no end, BITPOS counts the bits past the string as clear, unless it starts there.
  found = math.max(at, redis.call('BITPOS', key, 0, at / 8))
end
return found >= 0 and found <= last and found
