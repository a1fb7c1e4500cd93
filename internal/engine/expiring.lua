-- Runs one command and, unless it fails, applies an expiry to the first key.
-- KEYS    the command's keys
-- ARGV    expiry mode, ms; for each key its position in the command; the command
-- Reply   the command's
-- Resend  as safe as the command's
local key, mode, ms, first = KEYS[1], ARGV[1], ARGV[2], 3 + #KEYS
local command = ARGV[first]
for i = 1, #KEYS do
  ARGV[first + ARGV[2 + i]] = KEYS[i]
end
if #KEYS > 1 then
  mode, ms = surviving(key, mode, ms)
end
local result = redis.call(unpack(ARGV, first))
local refused = refusalOf(command)
if refused and refused(result) then
  return result
elseif type(result) == 'number' and (result >= EXACT or result <= -EXACT) then
  result = exact(command, key, ARGV[first + 2])
end
return tryExpire(key, mode, ms) or result
