-- withTempKeys calls run, and deletes two temporary keys whether it fails or not.
local function withTempKeys(run, first, second)
  local ok, result = pcall(run)
  if redis.call('EXISTS', first, second) > 0 then
    redis.call('DEL', first, second)
  end
  if ok then
    return result
  end
  return redis.error_reply(type(result) == 'table' and result.err or tostring(result))
end
