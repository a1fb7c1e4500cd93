-- Ends a Build, or the creation of shards.
-- KEYS    the filter; its staging key
-- ARGV    expiry mode, ms; the id that the filter must have
-- Reply   1
-- Resend  unsafe: a native filter has no id, so it would reply REPLACED
local key, staging = KEYS[1], KEYS[2]
local f, failed = open(key)
if not f then
  return failed
elseif f.id ~= ARGV[3] then
  return failure('REPLACED')
end

if f.state == 'n' then
  f, failed = open(staging)
  if not f then
    return failed
  end
  local ttl = call('PTTL', key)
  call('RENAME', staging, key)
  if ttl < 0 then
    call('PERSIST', key)
  else
    call('PEXPIRE', key, ttl)
  end
else
  call('SETRANGE', key, 8, #f > 0 and 'b' or 's')
end
expire(key, ARGV[1], ARGV[2])
return 1
