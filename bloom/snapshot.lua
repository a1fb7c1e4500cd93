-- Reads a stretch of a bitmap filter, with all that shows whether it belongs to the
-- stretches that were read before.
-- KEYS    the filter
-- ARGV    the first and the last offset
-- Reply   the key's type; and for a string its length, its header, the stretch, and a
--         name for this server process
-- Resend  safe
local key = KEYS[1]
local kind = redis.call('TYPE', key).ok
if kind ~= 'string' then
  return {kind, 0, '', '', ''}
end

local function read(first, last)
  return redis.call('GETRANGE', key, first, last) or ''
end

-- A user who may not call INFO gets the address of a table, which differs between processes.
local server, info = '', redis.pcall('INFO', 'server')
if type(info) == 'string' then
  server = string.match(info, 'run_id:(%x+)') or ''
elseif info and not string.find(info.err, 'not supported') then -- miniredis has neither
  server = tostring(redis)
end
return {kind, redis.call('STRLEN', key), read('0', '255'), read(ARGV[1], ARGV[2]), server}
