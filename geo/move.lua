-- Moves the members that exist. ZADD XX alone would not count one that is at its point already.
-- KEYS    the index
-- ARGV    expiry mode, ms; score, member, …
-- Reply   how many exist
-- Resend  changes no data
local key, members = KEYS[1], {}
for i = 4, #ARGV, 2 do
  members[i / 2 - 1] = ARGV[i]
end
local scores, moves, n = redis.call('ZMSCORE', key, unpack(members)), {}, 0
for i = 1, #members do
  if scores[i] then
    moves[n + 1] = ARGV[2 * i + 1]
    moves[n + 2] = members[i]
    n = n + 2
  end
end
if n > 0 then
  redis.call('ZADD', key, unpack(moves))
end
expire(key, ARGV[1], ARGV[2])
return n / 2
