-- Counts the set bits in a range of bits. BITCOUNT takes one only from Redis 7.0.
-- KEYS    the bit set
-- ARGV    the first and the last offset
-- Reply   the count; 1 from Redis 7.0, else 0
-- Resend  safe
local key, first, last = KEYS[1], ARGV[1] + 0, ARGV[2] + 0
local count = redis.call('BITCOUNT', key, math.floor(first / 8), math.floor(last / 8))
for offset = first - first % 8, first - 1 do
  count = count - redis.call('GETBIT', key, offset)
end
for offset = last + 1, last - last % 8 + 7 do
  count = count - redis.call('GETBIT', key, offset)
end
return {count, redis.REDIS_VERSION and 1 or 0}
