-- Increments a number, unless the sum would leave the range of its Go type.
-- KEYS    the string or hash
-- ARGV    expiry mode, ms; the bound in the direction of the delta; the command; for a hash,
--         the field; the delta
-- Reply   the sum, as text
-- Resend  unsafe
local key, bound, delta = KEYS[1], ARGV[3] + 0, ARGV[#ARGV]
local function read()
  if #ARGV == 6 then
    return redis.call('HGET', key, ARGV[5])
  end
  return redis.call('GET', key)
end

local before = read() or '0'
local sum = (tonumber(before) or 0) + delta
local outside = delta + 0 < 0 and sum < bound or delta + 0 > 0 and sum > bound
-- Past 2^53, a sum of 0 may be a rounded negative one.
if sum == 0 and #delta > 16 then
  local taken = string.sub(delta, 2)
  outside = #before < #taken or #before == #taken and before < taken
end
if outside and tonumber(before) then
  return redis.error_reply('ERR the sum would overflow the type of the value')
end
redis.call(ARGV[4], key, unpack(ARGV, 5))
sum = read()
return tryExpire(key, ARGV[1], ARGV[2]) or sum
