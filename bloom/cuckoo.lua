-- Looks items up in a Cuckoo filter. The module calls everything absent from a key that is
-- missing or no filter, so only a single "present" needs no check.
-- KEYS    the filter
-- ARGV    the items
-- Reply   the command's; for one item, its flag alone, which is quicker to return
-- Resend  safe
local flags = redis.call(#ARGV == 1 and 'CF.EXISTS' or 'CF.MEXISTS', KEYS[1], unpack(ARGV))
if flags ~= 1 then
  local kind = redis.call('TYPE', KEYS[1]).ok
  if kind ~= 'MBbloomCF' then
    return {err = kind == 'none' and 'NOSKETCH at the key' or 'WRONGTYPE for the sketch'}
  end
end
return flags
