-- Runs a search that may come near a pole. There Redis misses members, so it takes the
-- whole globe and keeps what belongs.
-- KEYS    the index; or the destination and the index
-- ARGV    expiry mode, ms; the highest safe latitude of the center;
--         GEOSEARCH's arguments: center, shape, order, and any COUNT
-- Reply   that of GEOSEARCH with WITHDIST WITHCOORD, or of GEOSEARCHSTORE
-- Resend  safe unless it stores
local index, store = KEYS[#KEYS], #KEYS == 2
local mode, ms = surviving(KEYS[1], ARGV[1], ARGV[2])
local query = {unpack(ARGV, 4)}
local center = {query[2], query[3]}
local shape = 4
if query[1] == 'frommember' then
  center, shape = redis.call('GEOPOS', index, query[2])[1], 3
end

local function search(...)
  local args = {'GEOSEARCH', index, ...}
  args[#args + 1], args[#args + 2] = 'WITHDIST', 'WITHCOORD'
  return redis.call(unpack(args))
end

-- belongs applies Redis's own test of a circle or a box to a hit.
local function belongs(hit)
  if query[shape] == 'byradius' then
    return hit[2] + 0 <= query[shape + 1] + 0
  end
  local lat, diameter = math.rad(hit[3][2]), 2 * 6372797.560856
  local across = diameter * math.asin(math.abs(math.cos(lat) * math.sin(math.rad(hit[3][1] - center[1]) / 2)))
  return across <= query[shape + 1] / 2 and diameter * math.abs(lat - math.rad(center[2])) <= query[shape + 2] + 0
end

-- From Redis 7.0, a search that reaches less than 13 degrees is safe up to 80, not 65.
local safe, result = ARGV[3] + 0
if redis.REDIS_VERSION and safe > 65 - 13 then
  safe = safe + 15
end
if not center or not center[2] or math.abs(center[2]) <= safe then
  result = store and redis.call('GEOSEARCHSTORE', KEYS[1], index, unpack(query)) or search(unpack(query))
else
  local order = query[shape] == 'byradius' and shape + 3 or shape + 4
  local limit, hits = tonumber(query[order + 2]), {}
  for _, hit in ipairs(search('FROMLONLAT', center[1], center[2], 'BYRADIUS', 21000000, 'm', query[order])) do
    if #hits ~= limit and belongs(hit) then
      hits[#hits + 1] = store and {redis.call('ZSCORE', index, hit[1]), hit[1]} or hit
    end
  end
  result = hits
  if store then
    -- In a migrating slot a key cannot be written once it is gone. So a hit goes in with the
    -- lowest score, which keeps the key while all that was there is removed.
    if #hits == 0 or redis.call('TYPE', KEYS[1]).ok ~= 'zset' then
      redis.call('DEL', KEYS[1])
    else
      redis.call('ZADD', KEYS[1], '-inf', hits[1][2])
      redis.call('ZREMRANGEBYRANK', KEYS[1], 1, -1)
      redis.call('PERSIST', KEYS[1])
    end
    for _, hit in ipairs(hits) do
      redis.call('ZADD', KEYS[1], hit[1], hit[2])
    end
    if #hits > 0 then
      redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', '-inf')
    end
    result = #hits
  end
end
if store then
  expire(KEYS[1], mode, ms)
end
return result
