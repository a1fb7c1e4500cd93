-- Claims the loading of each key that has neither a value nor a claim.
-- KEYS    for each id, its key and its helper key
-- ARGV    the token; the claim's ms; for each id '', or '=' and bytes that count as no value
-- Reply   for each id, '=' and its value; or what its helper key now holds; or an error
-- Resend  unsafe: a late copy would bring back a claim that Invalidate has removed
local replies = {}
for i = 1, #KEYS / 2 do
  local key, helper = KEYS[2 * i - 1], KEYS[2 * i]
  local value = redis.pcall('GET', key)
  if type(value) == 'table' then
    replies[i] = value
  elseif value and '=' .. value ~= ARGV[2 + i] then
    replies[i] = '=' .. value
  else
    replies[i] = redis.call('GET', helper)
    if not replies[i] then
      redis.call('SET', helper, ARGV[1], 'PX', ARGV[2])
      replies[i] = ARGV[1]
    end
    if value then
      redis.call('DEL', key)
    end
  end
end
return replies
