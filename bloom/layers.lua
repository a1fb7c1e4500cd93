-- Returns the header of a bitmap, after adding a layer if that is asked for and possible.
-- KEYS    the filter
-- ARGV    expiry mode, ms; a ticket; the number of the layer that is full, or 0
-- Reply   the byte 1 if it added a layer, else 0; then the header
-- Resend  safe
local f, failed = open(KEYS[1], true)
failed = failed or redeem(f, ARGV[3])
if failed then
  return failed
end
local grew = #f == ARGV[4] + 0 and grow(f)
if grew then
  save(f, 0)
end
local header = call('GETRANGE', f.key, '0', '255')
expire(f.key, ARGV[1], ARGV[2])
return char(grew and 1 or 0) .. header
