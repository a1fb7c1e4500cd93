-- Runs one command and, unless it fails, applies an expiry to the first key.
-- KEYS    the command's keys
-- ARGV    expiry mode, ms; for each key its position in the command; the command
-- Reply   the command's
-- Resend  as safe as the command's
local first = 3 + #KEYS
for i = 1, #KEYS do
  ARGV[first + ARGV[2 + i]] = KEYS[i]
end
local result = redis.call(unpack(ARGV, first))
-- A Lua number is exact only up to 2^53, so a larger counter is read as text.
if type(result) == 'number' and math.abs(result) >= 9007199254740992 then
  if ARGV[first] == 'hincrby' then
    result = redis.call('HGET', KEYS[1], ARGV[first + 2])
  else
    result = redis.call('GET', KEYS[1])
  end
end
-- BITFIELD reports an increment that it has refused as nil.
if ARGV[first] ~= 'bitfield' or result[1] then
  expire(KEYS[1], ARGV[1], ARGV[2])
end
return result
