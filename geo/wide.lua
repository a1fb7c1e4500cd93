-- Runs a search that GEOSEARCH may get wrong or cannot express, by the cells of cells.lua.
-- KEYS    the index; or the destination and the index
-- ARGV    expiry mode, ms; the highest latitude of the center at which GEOSEARCH serves,
--         before Redis 7.0 and since; GEOSEARCH's arguments: center, shape, order, and any
--         COUNT. A further shape is 'bydegrees', with a width and a height.
-- Reply   that of GEOSEARCH with WITHDIST WITHCOORD, or of GEOSEARCHSTORE
-- Resend  safe unless it stores
local index, dest = KEYS[#KEYS], #KEYS == 2 and KEYS[1]
local words = {unpack(ARGV, 5)}
local center, shapeAt = {words[2], words[3]}, 4
if words[1] == 'frommember' then
  center = redis.call('GEOPOS', index, words[2])[1]
  shapeAt = 3
end
local safeLat = tonumber(redis.REDIS_VERSION and ARGV[4] or ARGV[3])
-- GEOSEARCH also has the right reply for a missing member.
local native = not center or not center[2] or abs(tonumber(center[2])) <= safeLat

local function query()
  local shape, lat = words[shapeAt], math.rad(tonumber(center[2]))
  local orderAt = shapeAt + (shape == 'byradius' and 3 or 4)
  return {lon = math.rad(tonumber(center[1])), lat = lat,
    touches = touching(lat, shape, tonumber(words[shapeAt + 1]), tonumber(words[shapeAt + 2])),
    farthest = words[orderAt] == 'desc', limit = tonumber(words[orderAt + 2]), any = words[orderAt + 3]}
end

local function search()
  if native then
    words[#words + 1] = 'WITHDIST'
    words[#words + 1] = 'WITHCOORD'
    return redis.call('GEOSEARCH', index, unpack(words))
  end
  local hits, format = find(index, query()), string.format
  for i, hit in ipairs(hits) do
    hits[i] = {hit.member, format('%.4f', hit.meters), {format('%.17g', math.deg(hit.lon)), format('%.17g', math.deg(hit.lat))}}
  end
  return hits
end

local function store()
  if native then
    return redis.call('GEOSEARCHSTORE', dest, index, unpack(words))
  end
  local hits = find(index, query())
  -- In a migrating slot a key cannot be written once it is gone. So a hit goes in with the
  -- lowest score, which keeps the key while all that was there is removed.
  if #hits == 0 or redis.call('TYPE', dest).ok ~= 'zset' then
    redis.call('DEL', dest)
  else
    redis.call('ZADD', dest, '-inf', hits[1].member)
    redis.call('ZREMRANGEBYRANK', dest, 1, -1)
    redis.call('PERSIST', dest)
  end
  for _, hit in ipairs(hits) do
    redis.call('ZADD', dest, hit.score, hit.member)
  end
  if #hits > 0 then
    redis.call('ZREMRANGEBYSCORE', dest, '-inf', '-inf')
  end
  return #hits
end

if not dest then
  return search()
end
local mode, ms = surviving(dest, ARGV[1], ARGV[2])
local stored = store()
expire(dest, mode, ms)
return stored
