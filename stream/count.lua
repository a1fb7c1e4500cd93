-- Counts one page of the entries above an ID, without sending them.
-- KEYS    the stream
-- ARGV    the ID, the length of the page
-- Reply   how many there are; the last one's ID, or ''
-- Resend  safe
local entries = redis.call('XRANGE', KEYS[1], '(' .. ARGV[1], '+', 'COUNT', ARGV[2])
return {#entries, #entries > 0 and entries[#entries][1] or ''}
