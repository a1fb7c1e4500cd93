-- A shortcut for acquire.lua, which the benchmark's cases lock/distinct show: if every call
-- is for an exclusive lock of its own that nobody holds or waits for, one command finds that
-- out for all. It comes first, because defining the other functions takes time too.
do
  local args, wanted, seen = #ARGV / calls, {}, {}
  for i = 0, calls - 1 do
    local lock = KEYS[4 * i + 1]
    if seen[lock] or string.find(ARGV[args * i + 1], '/', 1, true) then
      wanted = nil
      break
    end
    seen[lock] = true
    wanted[3 * i + 1], wanted[3 * i + 2], wanted[3 * i + 3] = lock, KEYS[4 * i + 2], KEYS[4 * i + 4]
  end
  if wanted and call('EXISTS', unpack(wanted)) == 0 then
    local fences = {}
    for i = 0, calls - 1 do
      local ttl = ARGV[args * i + 2]
      call('SET', KEYS[4 * i + 1], ARGV[args * i + 1], 'PX', ttl)
      fences[i + 1] = nextFence(KEYS[4 * i + 3], ttl)
    end
    return calls == 1 and fences[1] or fences
  end
end
