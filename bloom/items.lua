-- Adds items to a filter, or looks them up.
-- KEYS    the filter; for an add, its staging key unless a bitmap is expected
-- ARGV    expiry mode, ms; 1 to add, 0 to look up, 2 to look up on the client if it can;
--         a ticket, or ''; the digests, which only a bitmap needs; the items, which only a
--         native filter needs
-- Reply   the byte 0 for a bitmap, 1 for a native filter, 2 for a bitmap that grew or 4 for
--         a staged filter, and then probe's flags, a byte each; or the byte 3 and the result
--         of blocks
-- Resend  safe for a lookup; an add would call its items present
local add, ticket, digests, hasItems = ARGV[3] == '1', ARGV[4], ARGV[5], #ARGV > 5
local f, failed = open(KEYS[1], not hasItems)
failed = failed or ticket ~= '' and redeem(f, ticket)
if failed then
  return failed
end
local staged = f.state == 'n'
if f.state == 's' or f.state == 'c' then
  return failure('SHARDED')
elseif not add and (f.state == 'l' or staged) then
  return failure('NOTREADY')
elseif (f.native or staged) and not hasItems then
  return failure('OTHERBACKEND')
elseif staged and #KEYS == 1 then
  return failure('STAGED')
end
if staged then
  f, failed = open(KEYS[2])
  if not f then
    return failed
  elseif ticket ~= '' then
    call('PEXPIRE', KEYS[2], STAGING_TTL)
  end
end

if ARGV[3] == '2' and not f.native then
  return '\3' .. blocks(f, digests)
end
local layers = #f
local flags = probe(f, add, digests, 6)
-- An add for which nothing fitted has failed.
if add and ARGV[1] ~= '' and math.min(unpack(flags)) < 2 then
  expire(KEYS[1], ARGV[1], ARGV[2])
end
return char(staged and 4 or f.native and 1 or #f > layers and 2 or 0, unpack(flags))
