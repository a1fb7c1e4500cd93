-- Searches ever wider circles until one holds enough members.
-- KEYS    the index
-- ARGV    longitude, latitude; how many members; the first radius, and one that is too wide
-- Reply   that of GEOSEARCH with WITHDIST WITHCOORD, for the last circle
-- Resend  safe
local wanted, radius, hits = tonumber(ARGV[3]), tonumber(ARGV[4])
repeat
  hits = redis.call('GEOSEARCH', KEYS[1], 'FROMLONLAT', ARGV[1], ARGV[2], 'BYRADIUS', radius, 'm',
    'ASC', 'COUNT', ARGV[3], 'WITHDIST', 'WITHCOORD')
  -- Twice the radius holds about four times the members.
  radius = radius * (4 * #hits >= wanted and 2 or 4)
until #hits == wanted or radius >= tonumber(ARGV[5])
return hits
