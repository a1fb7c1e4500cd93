-- Gives a range of bits a value.
-- KEYS    the bit set
-- ARGV    expiry mode, ms; the first and the last offset; the value
-- Reply   1; 1 from Redis 7.0, else 0
-- Resend  safe
local key, first, last, value = KEYS[1], ARGV[3] + 0, ARGV[4] + 0, ARGV[5]
local length = redis.call('STRLEN', key)
if value == '0' then
  last = math.min(last, 8 * length - 1)
end
-- The whole bytes are those from low up to, but without, high.
local low, high = math.ceil(first / 8), math.floor((last + 1) / 8)
if low < high then
  redis.call('SETRANGE', key, low, string.rep(value == '1' and '\255' or '\0', high - low))
end
for offset = first, math.min(last, 8 * low - 1) do
  redis.call('SETBIT', key, offset, value)
end
for offset = 8 * math.max(low, high), last do
  redis.call('SETBIT', key, offset, value)
end
expire(key, ARGV[1], ARGV[2])
return {1, redis.REDIS_VERSION and 1 or 0}
