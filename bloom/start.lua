-- Replaces a filter with an empty one that is marked as loading, or with the header
-- over its shards. A native filter has no place for the mark, so it is made at the
-- staging key, and the filter's key holds a header that says so.
-- KEYS    the filter; its staging key
-- ARGV    expiry mode, ms; the five elements that make.lua reads
-- Reply   1
-- Resend  unsafe: a first attempt that came late would empty the filter under the same id
local key, staging, header = KEYS[1], KEYS[2], ARGV[4]
local _, failed = open(key)
if failed and sub(failed.err, 1, 9) == 'WRONGTYPE' then
  return failed
end

local mode, ms = surviving(key, ARGV[1], ARGV[2])
-- A server that is out of memory refuses a script's first write, unless that deletes.
call('SET', staging, '')
call('DEL', staging)
if sub(header, 9, 9) == 's' then
  call('SET', key, header)
else
  local native = makeNative(staging, 3)
  if native == true then
    call('PEXPIRE', staging, STAGING_TTL)
    call('SET', key, sub(header, 1, 8) .. 'n' .. sub(header, 10))
  elseif native then
    return native
  else
    call('DEL', key)
    makeBitmap(key, header)
  end
end
expire(key, mode, ms)
return 1
