-- Ends a script that stands for several calls of its function run.
-- KEYS    those of each call in turn; all calls have as many
-- ARGV    likewise, and then the number of calls, which the first line has taken off
-- Reply   for each call, its reply or its error
local keys, args = #KEYS / calls, #ARGV / calls
local replies = {}
for i = 1, calls do
  local ok, reply = pcall(run, {unpack(KEYS, (i - 1) * keys + 1, i * keys)}, {unpack(ARGV, (i - 1) * args + 1, i * args)})
  if not ok and type(reply) ~= 'table' then
    reply = {err = reply}
  end
  replies[i] = reply
end
return replies
