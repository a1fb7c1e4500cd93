-- Makes an empty filter from five elements of ARGV, starting at spec: the back end
-- or '', the bitmap's header, and BF.RESERVE's rate, capacity and '1' for NONSCALING.

-- makeNative returns true, or false if a bitmap is to be made, or an error reply.
local function makeNative(key, spec)
  if ARGV[spec] == 'bitmap' then
    return false
  end
  local args = {'BF.RESERVE', key, ARGV[spec + 2], ARGV[spec + 3], ARGV[spec + 4] == '1' and 'NONSCALING' or nil}
  local result = redis.pcall(unpack(args))
  if not result.err then
    return true
  elseif not string.find(result.err, 'nknown.*command') then
    return result -- only a missing command means that the module is missing
  end
  return ARGV[spec] == 'native' and failure('NOMODULE')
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
