-- A ticket says which filter a call is for: its id, and in a Build two numbers of nine
-- digits, that of the step before and that of this one. See trail in build.go.

-- stamp records a Build's step in the header, where the checksum covers it.
local function stamp(f, step)
  local covered = sub(f.header, 37, 47) .. step .. sub(f.header, 57)
  call('SETRANGE', f.key, '28', sub(redis.sha1hex(covered), 1, 8) .. sub(covered, 1, 20))
end

-- redeem checks a ticket, and records its step. It returns nothing, or an error reply.
local function redeem(f, ticket)
  if f.id ~= sub(ticket, 1, 8) then
    return failure('REPLACED')
  elseif #ticket == 8 or f.state == 'b' then
    return
  end
  local recorded = tonumber(sub(f.header, 48, 56)) or 0
  if recorded < tonumber(sub(ticket, 9, 17)) then
    return failure('ROLLEDBACK')
  elseif recorded < tonumber(sub(ticket, 18)) then
    stamp(f, sub(ticket, 18))
  end
end
