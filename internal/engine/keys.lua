-- Tells the keys as they reach the server, after the hooks.
-- KEYS    any
-- Reply   the same
-- Resend  safe
return KEYS
