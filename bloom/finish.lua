-- Ends a Build, or the creation of shards.
-- KEYS    the filter; for a native one, its staging key
-- ARGV    expiry mode, ms; a ticket
-- Reply   1
-- Resend  safe, but for a native filter: that has no id, so it would reply REPLACED
local key, staging = KEYS[1], KEYS[2]
local f, failed = open(key)
failed = failed or redeem(f, ARGV[3])
if failed then
  return failed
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
  stamp(f, string.rep('\0', 9))
  call('SETRANGE', key, 8, #f > 0 and 'b' or 's')
end
expire(key, ARGV[1], ARGV[2])
return 1
