-- Reads and writes the header of a bitmap filter; see header.go. Positions in a
-- Lua string count from 1, and offsets in Redis from 0.
local call, byte, char, sub = redis.call, string.byte, string.char, string.sub

-- A native filter under construction expires this long after Build last wrote to it.
local STAGING_TTL = '3600000'

local function failure(code)
  return {err = code .. ' from the Bloom filter'}
end

-- layer returns entry n of the plan, which starts at offset start.
local function layer(header, n, start)
  local a, b, c, d, e, f, g, h, size, probes = byte(header, 47 + 10 * n, 56 + 10 * n)
  local blocks = ((a * 256 + b) * 256 + c) * 256 + d
  return {start = start, stop = start + blocks * size * 64, blocks = blocks, size = size * 64,
    probes = probes, capacity = ((e * 256 + f) * 256 + g) * 256 + h}
end

-- open returns the filter at key, with its layers as elements; or nil and an error reply.
-- Where a bitmap is expected, it asks for the type only if that turns out wrong.
local function open(key, expectsBitmap)
  local header = expectsBitmap and redis.pcall('GETRANGE', key, '0', '255')
  if type(header) ~= 'string' or header == '' then
    local kind = call('TYPE', key).ok
    if kind == 'MBbloom--' or kind == 'bloomfltr' then
      return {key = key, native = true}
    elseif kind == 'none' then
      return nil, failure('NOFILTER')
    end
    header = kind == 'string' and call('GETRANGE', key, '0', '255') or ''
  end
  if sub(header, 1, 7) ~= 'rkbloom' then
    return nil, failure('WRONGTYPE')
  elseif (byte(header, 8) or 1) ~= 1 then
    return nil, failure('BADVERSION')
  elseif #header < 256 or sub(redis.sha1hex(sub(header, 37)), 1, 8) ~= sub(header, 29, 36) then
    return nil, failure('DAMAGED')
  end

  local layers, a, b, c, d = byte(header, 18, 22)
  local state, planned = sub(header, 9, 9), byte(header, 47)
  local f = {key = key, header = header, state = state, id = sub(header, 10, 17), planned = planned,
    room = ((a * 256 + b) * 256 + c) * 256 + d}
  if state == 'n' or state == 's' or state == 'c' then
    return f
  elseif state ~= 'b' and state ~= 'l' or layers < 1 or layers > planned or planned > 20 then
    return nil, failure('DAMAGED')
  end
  local stop = 256
  for n = 1, layers do
    f[n] = layer(header, n, stop)
    stop = f[n].stop
  end
  if f.room > f[layers].capacity or call('STRLEN', key) ~= stop then
    return nil, failure('DAMAGED')
  end
  return f
end

-- save writes f's layers and room, and counts added more items.
local function save(f, added)
  local a, b, c, d, e, g = byte(f.header, 23, 28)
  local items, room = ((((a * 256 + b) * 256 + c) * 256 + d) * 256 + e) * 256 + g + added, f.room
  local counts = {#f, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}
  for at = 5, 2, -1 do
    counts[at] = room % 256
    room = (room - counts[at]) / 256
  end
  for at = 11, 6, -1 do
    counts[at] = items % 256
    items = (items - counts[at]) / 256
  end
  call('SETRANGE', f.key, '17', char(unpack(counts)))
end

-- grow adds the next layer of the plan, and reports whether a string can hold one.
local function grow(f)
  if #f == f.planned then
    return false
  end
  local added = layer(f.header, #f + 1, f[#f].stop)
  local length = redis.pcall('SETRANGE', f.key, added.stop - 1, '\0')
  if type(length) == 'number' then
    f[#f + 1] = added
    f.room = added.capacity
    return true
  elseif not string.find(length.err, 'maximum allowed size') then
    error(length.err, 0)
  end
  return false
end
