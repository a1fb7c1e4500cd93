-- Looks items up in a filter, and adds them. An item is 12 bytes of digests, as
-- digest.go writes them, and for a native filter its bytes in ARGV, from first on.

-- probeNative is probe for a native filter.
local function probeNative(f, add, first, known)
  local flags = call(add and 'BF.MADD' or 'BF.MEXISTS', f.key, unpack(ARGV, first))
  for i = 1, known and #known or 0 do
    flags[i] = math.max(flags[i], known[i])
  end
  -- BF.MADD has an error for an item that does not fit. RedisBloom stops at it.
  local type = type
  for i = 1, add and #ARGV - first + 1 or 0 do
    if type(flags[i]) ~= 'number' then
      local reason = flags[i] and flags[i].err or 'full'
      if not (string.find(reason, 'full') or string.find(reason, 'memory limit')) then
        error(reason, 0)
      end
      flags[i] = 2 - 2 * call('BF.EXISTS', f.key, ARGV[first + i - 1])
    end
  end
  return flags
end

-- The next two functions step through an item's bits as digest.go does. They assign x
-- and y one at a time, because miniredis gets a parallel assignment of them wrong.
local masks = {[0] = 128, 64, 32, 16, 8, 4, 2, 1}

-- has reports whether all of an item's bits are set in a layer.
local function has(key, layer, choice, x, y)
  local size = layer.size
  local offset, unit = layer.start + choice % layer.blocks * size, 536870912 / size
  local block = call('GETRANGE', key, offset, offset + size - 1)
  for _ = 1, layer.probes do
    local z = (x * 1664525 + y) % 4294967296
    x = y
    y = z
    local position = (z - z % unit) / unit
    local bit = position % 8
    local mask = masks[bit]
    if byte(block, (position - bit) / 8 + 1) % (mask + mask) < mask then
      return false
    end
  end
  return true
end

-- set sets them, and returns 1 if any was clear. One BITFIELD is cheaper than
-- rebuilding the block in Lua.
local fields = {'BITFIELD'}
local function set(key, layer, choice, x, y)
  local size, last = layer.size, 4 * layer.probes + 2
  local first, unit = 8 * (layer.start + choice % layer.blocks * size), 536870912 / size
  fields[2] = key
  for at = 5, last, 4 do
    local z = (x * 1664525 + y) % 4294967296
    x = y
    y = z
    fields[at - 2] = 'SET'
    fields[at - 1] = 'u1'
    fields[at] = first + (z - z % unit) / unit
    fields[at + 1] = '1'
  end
  local old = redis.pcall(unpack(fields, 1, last))
  if old.err then -- miniredis has no BITFIELD; any other failure comes again
    for at = 5, last, 4 do
      old[(at - 1) / 4] = call('SETBIT', key, fields[at], '1')
    end
  end
  return 1 - math.min(unpack(old))
end

-- blocks returns the header and, layer by layer, the block of each item. The client
-- tests the bits several times faster than Lua does.
local function blocks(f, digests)
  local key, all, n = f.key, {f.header}, 1
  for _, layer in ipairs(f) do
    local start, count, size = layer.start, layer.blocks, layer.size
    for at = 1, #digests, 12 do
      local a, b, c, d = byte(digests, at, at + 3)
      local offset = start + (((a * 256 + b) * 256 + c) * 256 + d) % count * size
      n = n + 1
      all[n] = call('GETRANGE', key, offset, offset + size - 1)
    end
  end
  return table.concat(all)
end

-- probe returns a flag for each item. A lookup gives 1 for present, and takes the
-- word of known for that. An add gives 1 for new, and 2 if there was no room.
local function probe(f, add, digests, first, known)
  if f.native then
    return probeNative(f, add, first, known)
  end
  local flags, key, added = known or {}, f.key, 0
  for i = 1, #digests / 12 do
    local a, b, c, d, e, g, h, j, k, l, m, n = byte(digests, 12 * i - 11, 12 * i)
    local choice = ((a * 256 + b) * 256 + c) * 256 + d
    local x, y = ((e * 256 + g) * 256 + h) * 256 + j, ((k * 256 + l) * 256 + m) * 256 + n

    -- A layer that can take the item is tested as its bits are set.
    local last = #f
    local roomy, present = add and f.room > 0, flags[i] == 1
    for at = roomy and last - 1 or last, 1, -1 do
      present = present or has(key, f[at], choice, x, y)
    end

    if present or not add then
      flags[i] = present and not add and 1 or 0
    elseif roomy or grow(f) then
      local new = set(key, f[#f], choice, x, y)
      flags[i] = new
      added = added + new
      f.room = f.room - new
    else
      flags[i] = 2
    end
  end
  if added > 0 then
    save(f, added)
  end
  return flags
end
