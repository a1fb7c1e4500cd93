-- Makes an empty filter from five elements of ARGV, starting at spec: the back end
-- or '', the bitmap's header, and BF.RESERVE's rate, capacity and '1' for NONSCALING.

-- makeNative returns true, or false if a bitmap is to be made, or an error reply.
local function makeNative(key, spec)
  local backend, rate, capacity, fixed = ARGV[spec], ARGV[spec + 2], ARGV[spec + 3], ARGV[spec + 4] == '1'
  if backend == 'bitmap' then
    return false
  end
  -- Only a missing command means that the module is missing. Dragonfly, which has
  -- BF.RESERVE and ignores its NONSCALING, lacks this one. On a missing key it does nothing.
  if string.find(redis.pcall('BF.INSERT', key, 'NOCREATE', 'ITEMS', '').err, 'nknown.*command') then
    return backend == 'native' and failure('NOMODULE')
  end
  local result = redis.pcall(unpack({'BF.RESERVE', key, rate, capacity, fixed and 'NONSCALING' or nil}))
  if not result.err and not fixed and call('TYPE', key).ok == 'bloomfltr' then
    -- valkey-bloom gives the whole rate to its first layer, and half as much to each next.
    call('DEL', key)
    result = redis.pcall('BF.RESERVE', key, rate / 2, capacity)
  end
  if not result.err then
    return true
  elseif backend == '' and string.find(result.err, 'memory limit') then
    return false -- valkey-bloom bounds the size of a filter
  end
  return result
end

local function makeBitmap(key, header)
  -- The last byte comes first: a string that grows takes more memory than it needs.
  call('SETRANGE', key, layer(header, 1, 256).stop - 1, '\0')
  call('SETRANGE', key, 0, header)
end

-- make returns nothing, or an error reply.
local function make(key, spec)
  local native = makeNative(key, spec)
  if not native then
    makeBitmap(key, ARGV[spec + 1])
  elseif native ~= true then
    return native
  end
end
