-- Adds items to a filter, or looks them up.
-- KEYS    the filter; after STAGED, also its staging key
-- ARGV    expiry mode, ms; 1 to add, 0 to look up, 2 to look up on the client if it can;
--         the id that the filter must have, or ''; the prepaid layer, or 0; the digests;
--         the items, unless a bitmap is expected
-- Reply   the byte 0 for a bitmap, 1 for a native filter or 2 for a bitmap that grew, and
--         then probe's flags, a byte each; or the byte 3 and the result of blocks
-- Resend  safe for a lookup; an add would call its items present
local add, id, digests = ARGV[3] == '1', ARGV[4], ARGV[6]
local f, failed = open(KEYS[1])
if not f then
  return failed
end
local refusal
if id ~= '' and f.id ~= id then
  refusal = 'REPLACED'
elseif f.state == 's' or f.state == 'c' then
  refusal = 'SHARDED'
elseif not add and (f.state == 'l' or f.state == 'n') then
  refusal = 'NOTREADY'
elseif (f.native or f.state == 'n') and #ARGV == 6 then
  refusal = 'NEEDITEMS'
elseif f.state == 'n' and #KEYS == 1 then
  refusal = 'STAGED'
end
if refusal then
  return failure(refusal)
end
if f.state == 'n' then
  f, failed = open(KEYS[2])
  if not f then
    return failed
  elseif id ~= '' then
    call('PEXPIRE', KEYS[2], STAGING_TTL)
  end
end

if ARGV[3] == '2' and not f.native then
  return '\3' .. blocks(f, digests)
end
local layers = #f
local flags = probe(f, add, digests, 7, nil, ARGV[5] + 0)
-- An add for which nothing fitted has failed.
if add and math.min(unpack(flags)) < 2 then
  expire(KEYS[1], ARGV[1], ARGV[2])
end
return char(f.native and 1 or #f > layers and 2 or 0, unpack(flags))
