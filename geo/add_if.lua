-- Adds only new members, or only existing ones. Not every server has GEOADD NX and XX.
-- KEYS    the index
-- ARGV    expiry mode, ms; '1' for existing members, '0' for new ones; longitude, latitude, member, …
-- Reply   how many it wrote
-- Resend  unsafe: the count would differ
local key, present, written = KEYS[1], ARGV[3] == '1', 0
for i = 4, #ARGV, 3 do
  if (redis.call('ZSCORE', key, ARGV[i + 2]) ~= false) == present then
    redis.call('GEOADD', key, ARGV[i], ARGV[i + 1], ARGV[i + 2])
    written = written + 1
  end
end
expire(key, ARGV[1], ARGV[2])
return written
