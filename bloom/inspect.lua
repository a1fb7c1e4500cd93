-- Describes a filter.
-- KEYS    the filter
-- Reply   its header, or for a native filter the reply of BF.INFO
-- Resend  safe
local f, failed = open(KEYS[1])
return failed or f.header or call('BF.INFO', f.key)
