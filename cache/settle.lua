-- Acts on each key whose claim still stands.
-- KEYS    for each id, its key and its helper key
-- ARGV    the token; for each id an action, ms and bytes. The action is 'store' for the bytes,
--         'mark' to put the bytes into the helper key, or 'release'
-- Reply   1
-- Resend  safe, also late: it needs the token, and makes no claim
for i = 1, #KEYS / 2 do
  local key, helper = KEYS[2 * i - 1], KEYS[2 * i]
  local action, ms, bytes = ARGV[3 * i - 1], ARGV[3 * i], ARGV[3 * i + 1]
  if redis.call('GET', helper) == ARGV[1] then
    if action == 'store' then
      -- What the application has set meanwhile is newer.
      redis.call('SET', key, bytes, 'PX', ms, 'NX')
    end
    if action == 'mark' then
      redis.call('SET', helper, bytes, 'PX', ms)
    else
      redis.call('DEL', helper)
    end
  end
end
return 1
