-- Names this server process, whose hash seed gives a cursor its meaning.
-- KEYS    none, or a key that only routes the call
-- Reply   the name, or '' if the server has none
-- Resend  safe
local info = redis.pcall('INFO', 'server')
if type(info) == 'string' then
  return string.match(info, 'run_id:(%x+)') or ''
elseif not info or string.find(info.err, 'not supported') then -- miniredis
  return ''
end
-- Where INFO is forbidden, the address of a Lua table serves: it is random for each
-- process. SCRIPT FLUSH changes it too, which only restarts the scan.
return tostring(redis)
