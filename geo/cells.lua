-- Finds members by their scores, without GEOSEARCH. A score is 26 bits of longitude and 26 of
-- latitude, interleaved, so a range of scores is a cell of the map, and its quarters are the
-- quarters of that cell. A cell is read only when it holds few members, and is split otherwise.
-- So a crowd outside the area costs a few lookups, however large it is.
local sin, cos, abs, min, max = math.sin, math.cos, math.abs, math.min, math.max
local PI, EARTH, TOP, FEW = math.pi, 6372797.560856, math.rad(85.05112878), 16

-- All angles are in radians. A cell is seen from a point as its southern and northern
-- latitude, and as across, the least difference in longitude.
local function acrossTo(lon, west, width)
  local apart = abs((west + width / 2 - lon + PI) % (2 * PI) - PI)
  return max(apart - width / 2, 0)
end

local function distance(fromLat, across, lat)
  local haversine = sin((lat - fromLat) / 2) ^ 2 + cos(fromLat) * cos(lat) * sin(across / 2) ^ 2
  return 2 * EARTH * math.asin(math.sqrt(min(haversine, 1)))
end

-- leastDistance is that to the nearest point of a cell: a corner, or the foot of the
-- perpendicular on its nearer meridian.
local function leastDistance(fromLat, across, south, north)
  if south == north then
    return distance(fromLat, across, south)
  end
  local foot = min(max(math.atan2(sin(fromLat), cos(fromLat) * cos(across)), south), north)
  return min(distance(fromLat, across, foot), distance(fromLat, across, south), distance(fromLat, across, north))
end

-- touching returns a test of whether a cell may touch a shape around a center at lat. For a
-- cell that is a point the test is exact, and the same as Redis's.
local function touching(lat, shape, a, b)
  return function(across, south, north)
    if shape == 'byradius' then
      return leastDistance(lat, across, south, north) <= a
    end
    local up = max(south - lat, lat - north, 0)
    if shape == 'bydegrees' then
      return across <= math.rad(a) / 2 and up <= math.rad(b) / 2
    end
    local narrowest = max(abs(south), abs(north))
    return distance(narrowest, across, narrowest) <= a / 2 and EARTH * up <= b / 2
  end
end

-- locate returns the longitude and latitude that a score stands for.
local function locate(score)
  local x, y, bit = 0.5, 0.5, 1
  score = math.floor(score)
  for _ = 1, 26 do
    local pair = score % 4
    score = (score - pair) / 4
    y = y + pair % 2 * bit
    x = pair >= 2 and x + bit or x
    bit = bit + bit
  end
  return (2 * x / bit - 1) * PI, (2 * y / bit - 1) * TOP
end

local function byRank(a, b)
  return a.rank < b.rank
end

-- find returns the hits of a query q, in its order. That has lon, lat and touches, and may
-- have farthest, limit and any. The most promising cell is visited first, and with a limit,
-- none that cannot better the hits so far.
local function find(index, q)
  local hits, worst = {}, math.huge

  local function keepBest()
    table.sort(hits, byRank)
    if q.limit and #hits >= q.limit then
      while #hits > q.limit do
        table.remove(hits)
      end
      worst = q.any and -math.huge or hits[#hits].rank
    end
  end

  local function read(first, last)
    local found = redis.call('ZRANGEBYSCORE', index, first, last, 'WITHSCORES')
    for i = 1, #found, 2 do
      local lon, lat = locate(tonumber(found[i + 1]))
      local across = acrossTo(q.lon, lon, 0)
      if q.touches(across, lat, lat) then
        local meters = distance(q.lat, across, lat)
        hits[#hits + 1] = {member = found[i], score = found[i + 1], lon = lon, lat = lat,
          meters = meters, rank = q.farthest and -meters or meters}
      end
    end
    if q.limit and #hits >= (worst == math.huge and 1 or 2) * q.limit then
      keepBest()
    end
  end

  -- bestRank bounds the ranks in a cell. What is farthest from the center is nearest to its
  -- antipode; a meter covers the rounding.
  local function bestRank(west, width, south, north)
    if q.farthest then
      return leastDistance(-q.lat, acrossTo(q.lon + PI, west, width), south, north) - PI * EARTH - 1
    end
    return leastDistance(q.lat, acrossTo(q.lon, west, width), south, north)
  end

  local function visit(cell, scores, width, height)
    local first, last = string.format('%.0f', cell.first), string.format('%.0f', cell.first + scores - 1)
    if scores == 1 or #redis.call('ZRANGEBYSCORE', index, first, last, 'LIMIT', FEW, 1) == 0 then
      return read(first, last)
    end
    scores = scores / 4
    width = width / 2
    height = height / 2
    local quarters = {}
    for n = 0, 3 do
      local west, south = cell.west + math.floor(n / 2) * width, cell.south + n % 2 * height
      if q.touches(acrossTo(q.lon, west, width), south, south + height) then
        quarters[#quarters + 1] = {first = cell.first + n * scores, west = west, south = south,
          rank = bestRank(west, width, south, south + height)}
      end
    end
    table.sort(quarters, byRank)
    for _, quarter in ipairs(quarters) do
      if quarter.rank < worst then
        visit(quarter, scores, width, height)
      end
    end
  end

  visit({first = 0, west = -PI, south = -TOP}, 2 ^ 52, 2 * PI, 2 * TOP)
  keepBest()
  return hits
end
