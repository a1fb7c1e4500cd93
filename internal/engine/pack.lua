-- Runs many commands of one key each, and applies an expiry after each that succeeds.
-- KEYS    the key of each command
-- ARGV    for each run of like commands: expiry mode, ms; the command; how many arguments
--         follow its key; how many commands there are; all their arguments
-- Reply   the reply or the error of each command
-- Resend  as safe as the commands
local pcall, type, unpack = redis.pcall, type, unpack
local results, done, at = {}, 0, 1
while at <= #ARGV do
  local mode, ms, command = ARGV[at], ARGV[at + 1], ARGV[at + 2]
  local width, count = ARGV[at + 3] + 0, ARGV[at + 4] + 0
  local refused = refusalOf(command)
  local expired -- the key whose TTL is set already
  at = at + 5
  for i = done + 1, done + count do
    local key = KEYS[i]
    local result = pcall(command, key, unpack(ARGV, at, at + width - 1))
    local kind = type(result)
    if kind == 'number' and (result >= EXACT or result <= -EXACT) then
      result = exact(command, key, ARGV[at])
    end
    if key ~= expired and not (kind == 'table' and result.err) and not (refused and refused(result)) then
      -- Only a TTL that fails is worth the call of a function.
      local failed = (mode ~= 'renew' or pcall('PEXPIRE', key, ms) ~= 1) and tryExpire(key, mode, ms)
      result = failed or result
      expired = not failed and mode ~= 'until' and key
    end
    results[i] = result
    at = at + width
  end
  done = done + count
end
return results
