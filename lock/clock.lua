local call = redis.call

-- microseconds returns the server's time, which stands still during one script.
local time
local function microseconds()
  if not time then
    local parts = call('TIME')
    time = parts[1] * 1000000 + parts[2]
  end
  return time
end

local function milliseconds()
  return math.floor(microseconds() / 1000)
end
