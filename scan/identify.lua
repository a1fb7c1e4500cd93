-- Names this server process, whose hash seed gives a cursor its meaning.
-- ARGV    text to mix in
-- Reply   16 hex digits
-- Resend  safe
local info = redis.pcall('INFO', 'server')
local id = type(info) == 'string' and string.match(info, 'run_id:(%x+)')
-- Where INFO is forbidden, the address of a Lua table serves: it is random for
-- each process. SCRIPT FLUSH changes it too, which only restarts the scan.
return string.sub(redis.sha1hex((id or tostring(redis)) .. ARGV[1]), 1, 16)
