-- Describes a filter.
-- KEYS    the filter
-- Reply   its header, or for a native filter the reply of BF.INFO
-- Resend  safe
local f, failed = open(KEYS[1])
if failed or f.header then
  return failed or f.header
end
-- Dragonfly got BF.INFO later than its filters.
local info = redis.pcall('BF.INFO', f.key)
return info.err and string.find(info.err, 'nknown.*command') and {} or info
