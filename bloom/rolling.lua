-- Adds items to the current period of a rolling filter, or looks them up in all.
-- KEYS    the rolling filter's name, which only routes the call; the current period; the others
-- ARGV    two that it ignores; 1 to add, 0 to look up; which of the periods, counted from 0,
--         is the current one of the first release, or 0; to add, the TTL of the current period
--         in ms, and the five elements that make.lua reads; the digests; the items
-- Reply   as of items.lua, with 1 for an added item only if no period had it
-- Resend  safe for a lookup; an add would call its items present
local add = ARGV[3] == '1'
local at = add and 11 or 5
local digests = ARGV[at]

local seen, former
for i = add and 3 or 2, #KEYS do
  local f, failed = open(KEYS[i])
  if f and not f.native and f.state ~= 'b' then
    return failure('WRONGTYPE')
  elseif f then
    seen = probe(f, false, digests, at + 1, seen)
    former = i == ARGV[4] + 2 and f or former
  elseif sub(failed.err, 1, 8) ~= 'NOFILTER' then
    return failed
  end
end
if not add then
  return seen and char(0, unpack(seen)) or string.rep('\0', 1 + #digests / 12)
end

local key = KEYS[2]
local ttl = call('PTTL', key)
if ttl == -2 then
  local failed = make(key, 6)
  if failed then
    return failed
  end
  call('PEXPIRE', key, ARGV[5])
end
local f, failed = open(key)
if not f or not f.native and f.state ~= 'b' then
  return failed or failure('WRONGTYPE')
end
-- Whoever made the period may have had a smaller Keep, or a clock that is ahead.
if ttl >= 0 and ttl < tonumber(ARGV[5]) then
  call('PEXPIRE', key, ARGV[5])
end
local layers = #f
local flags = probe(f, true, digests, at + 1)
-- A process of the first release is at work, and looks only in its own periods.
if former then
  probe(former, true, digests, at + 1)
end
for i = 1, seen and #seen or 0 do
  if flags[i] == 1 then
    flags[i] = 1 - seen[i]
  end
end
return char(#f > layers and 2 or 0, unpack(flags))
