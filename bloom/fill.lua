-- Writes patches into the last layer of a bitmap, each if its bytes are as they were read
-- and its items fit. It counts the items in the same step, so no failure can part the two.
-- KEYS    the filter
-- ARGV    expiry mode, ms; a ticket; the number of the layer; the most room that may remain;
--         for each patch its offset, its number of new items, its old bytes, its new bytes
-- Reply   a byte for each patch: 1 if it was written, else 0
-- Resend  changes no data, but replies 0
local key = KEYS[1]
local f, failed = open(key, true)
failed = failed or redeem(f, ARGV[3])
if failed then
  return failed
end

local free = 0
for at = 23, 28 do
  free = free * 256 - byte(f.header, at)
end
for _, layer in ipairs(f) do
  free = free + layer.capacity
end
free = math.max(free, 0)

local written, added, isLast = {}, 0, #f == ARGV[4] + 0
for at = 6, #ARGV, 4 do
  local offset, items, old = ARGV[at], ARGV[at + 1] + 0, ARGV[at + 2]
  local fits = isLast and added + items <= free and call('GETRANGE', key, offset, offset + #old - 1) == old
  if fits and items > 0 then
    call('SETRANGE', key, offset, ARGV[at + 3])
    added = added + items
  end
  written[#written + 1] = fits and 1 or 0
end
if added > 0 then
  f.room = math.min(f.room, free - added, ARGV[5] + 0)
  save(f, added)
  expire(key, ARGV[1], ARGV[2])
end
return char(unpack(written))
