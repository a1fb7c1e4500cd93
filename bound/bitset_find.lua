-- Finds the first bit with a value in a range of bits. BITPOS takes one only from Redis 7.0.
-- KEYS    the bit set
-- ARGV    the value; the first and the last offset
-- Reply   the offset, or -1; 1 from Redis 7.0, else 0
-- Resend  safe
local key, value, at, last = KEYS[1], ARGV[1] + 0, ARGV[2] + 0, ARGV[3] + 0

local function find()
  repeat
    if redis.call('GETBIT', key, at) == value then
      return at
    end
    at = at + 1
  until at > last or at % 8 == 0
  if at > last then
    return -1
  elseif value == 1 then
    return redis.call('BITPOS', key, 1, at / 8, math.floor(last / 8))
  end
  -- Given no end, BITPOS counts the bits past the string as clear, unless it starts there.
  return math.max(at, redis.call('BITPOS', key, 0, at / 8))
end

local found = find()
return {found <= last and found or -1, redis.REDIS_VERSION and 1 or 0}
