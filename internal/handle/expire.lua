-- expire applies a handle's expiry rule to a key that was just written.
-- mode is '0' for none, '1' to renew, '2' for a TTL only where there is none,
-- and '3' for a deadline; ms is the TTL or the Unix time.
local function expire(key, mode, ms)
  if mode == '1' or mode == '2' and redis.call('PTTL', key) == -1 then
    redis.call('PEXPIRE', key, ms)
  elseif mode == '3' then
    redis.call('PEXPIREAT', key, ms)
  end
end
