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
      -- The TTL stands for later writes only if the key exists, which a write with XX need not cause.
      if mode == 'renew' and pcall('PEXPIRE', key, ms) == 1 then
        expired = key
      else
        result = tryExpire(key, mode, ms) or result
      end
    end
    results[i] = result
    at = at + width
  end
  done = done + count
end
return results
