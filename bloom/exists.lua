-- Looks items up in a filter that is expected to be native. BF.MEXISTS calls everything
-- absent from a key that is missing or no filter, so only "present" needs no check.
-- KEYS    the filter
-- ARGV    the items
-- Reply   as of items.lua
-- Resend  safe
local flags, present
if #ARGV == 1 then
  present = redis.call('BF.EXISTS', KEYS[1], ARGV[1]) == 1
  flags = present and '\1\1' or '\1\0'
else
  flags = string.char(1, unpack(redis.call('BF.MEXISTS', KEYS[1], unpack(ARGV))))
  present = string.find(flags, '\1', 2, true)
end
if not present then
  local kind = redis.call('TYPE', KEYS[1]).ok
  if kind ~= 'MBbloom--' and kind ~= 'bloomfltr' then
    return {err = 'OTHERBACKEND from the Bloom filter'}
  end
end
return flags
