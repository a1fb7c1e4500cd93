-- Reserves room in the last layer for a bulk add, or settles up after one. Loaders
-- that each saw room and wrote without reserving would overfill their first windows.
-- KEYS    the filter
-- ARGV    expiry mode, ms; the id that the filter must have; the number of the layer;
--         the room to take, negative to give back; the items to count as added
-- Reply   the room taken; the header
-- Resend  unsafe
local f, failed = open(KEYS[1])
if not f then
  return failed
elseif f.id ~= ARGV[3] then
  return failure('REPLACED')
end
local taken = #f == ARGV[4] + 0 and math.min(f.room, ARGV[5] + 0) or 0
f.room = f.room - taken
save(f, ARGV[6] + 0)
expire(f.key, ARGV[1], ARGV[2])
return {taken, call('GETRANGE', f.key, 0, 255)}
