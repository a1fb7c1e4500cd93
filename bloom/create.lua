-- Creates a filter, or the header over its shards, unless the key holds one.
-- KEYS    the filter
-- ARGV    expiry mode, ms; the five elements that make.lua reads
-- Reply   1 if it created one, else 0; the header, or '' for a native filter
-- Resend  safe: it knows a header by its id. For a native filter, which has none, it replies 0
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
if not f then
  return failed
end
return {f.id == sub(header, 10, 17) and 1 or created, f.header or ''}
