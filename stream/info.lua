-- byName turns a record of XINFO into a table.
local function byName(record)
  local values = {}
  for i = 1, #record, 2 do
    values[record[i]] = record[i + 1]
  end
  return values
end

-- groupInfo returns what XINFO says of a group, or nil if there is none.
local function groupInfo(key, name)
  if redis.call('EXISTS', key) == 1 then
    for _, record in ipairs(redis.call('XINFO', 'GROUPS', key)) do
      local group = byName(record)
      if group.name == name then
        return group
      end
    end
  end
end

-- pendingEntry returns the ID, owner, idle time and deliveries of an entry, if it is pending.
-- The range is open because Kvrocks finds nothing in one that ends at an ID.
local function pendingEntry(key, group, id)
  local first = redis.call('XPENDING', key, group, id, '+', 1)[1]
  return first and first[1] == id and first
end

