-- Runs a command of RedisBloom's on a key of the right type, and applies the expiry. The module
-- words its refusals differently for each command, and CF.DEL has one for a missing key and
-- for a wrong type.
-- KEYS    the sketch
-- ARGV    expiry mode, ms; its type; the command that describes one; a command, and what
--         follows the key in it. CF.DEL takes any number of items.
-- Reply   the command's; for CF.DEL an array. One that creates gives 1, or 0 if the key exists.
-- Resend  as safe as the command's
local key, command = KEYS[1], ARGV[5]
local creates = string.find(command, 'reserve') or string.find(command, 'init')
local kind = redis.call('TYPE', key).ok
if kind ~= ARGV[3] then
  local described = redis.pcall(ARGV[4], key)
  if string.find(described.err or '', 'nknown.*command') then
    return {err = 'NOMODULE for the sketch'}
  elseif kind ~= 'none' then
    return {err = 'WRONGTYPE for the sketch'}
  elseif not creates then
    return {err = 'NOSKETCH at the key'}
  end
elseif creates then
  return 0
end

local result = {}
if command == 'cf.del' then
  for i = 6, #ARGV do
    result[i - 5] = redis.call(command, key, ARGV[i])
  end
else
  result = redis.call(command, key, unpack(ARGV, 6))
end
-- A Cuckoo filter that had room for no item is unchanged, and so keeps its expiry.
if command ~= 'cf.insert' or math.max(unpack(result)) == 1 then
  expire(key, ARGV[1], ARGV[2])
end
return creates and 1 or result
