-- Replaces a filter with an empty one that is marked as loading, or with the header
-- over its shards. A native filter has no place for the mark, so it is made at the
-- staging key, and the filter's key holds a header that says so.
-- KEYS    the filter; its staging key
-- ARGV    expiry mode, ms; the five elements that make.lua reads; optionally the id that the
--         key must have, where '' is none
-- Reply   the state that it has stored; or '?' and the id that the key has instead
-- Resend  unsafe: a first attempt that came late would empty a native filter that is finished
local key, staging, header = KEYS[1], KEYS[2], ARGV[4]
local old, failed = open(key)
local oldID = old and old.id or ''
if failed and sub(failed.err, 1, 9) == 'WRONGTYPE' then
  return failed
elseif ARGV[8] and ARGV[8] ~= oldID then
  return '?' .. oldID
end

local mode, ms = surviving(key, ARGV[1], ARGV[2])
-- A server that is out of memory refuses a script's first write, unless that deletes.
call('SET', staging, '')
call('DEL', staging)
local state = sub(header, 9, 9)
if state == 's' then
  call('SET', key, header)
else
  local native = makeNative(staging, 3)
  if native == true then
    call('PEXPIRE', staging, STAGING_TTL)
    state = 'n'
    call('SET', key, sub(header, 1, 8) .. state .. sub(header, 10))
  elseif native then
    return native
  else
    call('DEL', key)
    makeBitmap(key, header)
  end
end
expire(key, mode, ms)
return state
