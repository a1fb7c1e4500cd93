-- Looks items up in a filter, and adds them. An item is 12 bytes of digests, as
-- digest.go writes them, and for a native filter its bytes in ARGV, from first on.

-- probeNative is probe for a native filter.
local function probeNative(f, add, first, known)
  local flags = call(add and 'BF.MADD' or 'BF.MEXISTS', f.key, unpack(ARGV, first))
  for i = 1, known and #known or 0 do
    flags[i] = math.max(flags[i], known[i])
  end
  -- BF.MADD has an error for an item that does not fit. RedisBloom stops at it.
  for i = 1, add and #ARGV - first + 1 or 0 do
    if type(flags[i]) ~= 'number' then
      flags[i] = 2 - 2 * call('BF.EXISTS', f.key, ARGV[first + i - 1])
    end
  end
  return flags
end

-- grow adds the next layer of the plan, if there is one.
local function grow(f)
  if #f < f.planned then
    local next = layer(f.header, #f + 1, f[#f].stop)
    if type(redis.pcall('SETRANGE', f.key, next.stop - 1, '\0')) == 'number' then
      f[#f + 1], f.room = next, next.capacity
    end
  end
end

-- probe returns a flag for each item. A lookup gives 1 for present, and takes the
-- word of known for that. An add gives 1 for new, and 2 if there was no room. Room
-- in layer number prepaid was reserved beforehand.
local function probe(f, add, digests, first, known, prepaid)
  if f.native then
    return probeNative(f, add, first, known)
  end
  local flags, key, added, last = known or {}, f.key, 0, #f
  local masks = {[0] = 128, 64, 32, 16, 8, 4, 2, 1}
  for i = 1, #digests / 12 do
    if flags[i] ~= 1 then
      local a, b, c, d, e, g, h, j, k, l, m, n = byte(digests, 12 * i - 11, 12 * i)
      local choice = ((a * 256 + b) * 256 + c) * 256 + d
      local x0, y0 = ((e * 256 + g) * 256 + h) * 256 + j, ((k * 256 + l) * 256 + m) * 256 + n
      local open = add and (f.room > 0 or last == prepaid)

      -- The layer that takes the item is tested as its bits are set.
      local present = false
      for at = open and last - 1 or last, 1, -1 do
        local layer = f[at]
        local size = layer.size
        local offset = layer.start + choice % layer.blocks * size
        local block, unit, x, y = call('GETRANGE', key, offset, offset + size - 1), 536870912 / size, x0, y0
        present = true
        for _ = 1, layer.probes do
          x, y = y, (x * 1664525 + y) % 4294967296
          local position = (y - y % unit) / unit
          local bit = position % 8
          local mask = masks[bit]
          if byte(block, (position - bit) / 8 + 1) % (mask + mask) < mask then
            present = false
            break
          end
        end
        if present then
          break
        end
      end

      if not add then
        flags[i] = present and 1 or 0
      elseif present then
        flags[i] = 0
      else
        if not open then
          grow(f)
          last = #f
        end
        if open or f.room > 0 then
          local layer = f[last]
          local size = layer.size
          local offset = layer.start + choice % layer.blocks * size
          local block = {byte(call('GETRANGE', key, offset, offset + size - 1), 1, size)}
          local unit, x, y, new = 536870912 / size, x0, y0, 0
          for _ = 1, layer.probes do
            x, y = y, (x * 1664525 + y) % 4294967296
            local position = (y - y % unit) / unit
            local bit = position % 8
            local mask, at = masks[bit], (position - bit) / 8 + 1
            local value = block[at]
            if value % (mask + mask) < mask then
              block[at], new = value + mask, 1
            end
          end
          if new == 1 then
            call('SETRANGE', key, offset, char(unpack(block)))
            added = added + 1
            if last ~= prepaid then
              f.room = f.room - 1
            end
          end
          flags[i] = new
        else
          flags[i] = 2
        end
      end
    end
  end
  if added > 0 then
    save(f, added)
  end
  return flags
end
