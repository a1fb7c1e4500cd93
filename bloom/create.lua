-- Creates a filter, or the header over its shards, unless the key holds one.
-- KEYS    the filter
-- ARGV    expiry mode, ms; the five elements that make.lua reads
-- Reply   1 if it created one, else 0; the header, or '' for a native filter
-- Resend  unsafe: it would reply 0
local key, header = KEYS[1], ARGV[4]
local created = 1 - call('EXISTS', key)
if created == 1 then
  if sub(header, 9, 9) ~= 'b' then
    call('SET', key, header)
  else
    local failed = make(key, 3)
    if failed then
      return failed
    end
  end
  expire(key, ARGV[1], ARGV[2])
end
local f, failed = open(key)
return failed or {created, f.header or ''}
