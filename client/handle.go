package client

import "github.com/rediskit/rediskit/internal/handle"

// Handle is embedded in every handle of one key, and gives it these operations on its key
// as a whole. Each but Key has a twin that returns an [Op], such as DeleteOp.
//
//	Key() string                          the full name, prefix included
//	Exists(ctx) (bool, error)
//	Delete(ctx) (existed bool, error)
//	Expire(ctx, ttl) (exists bool, error) ErrInvalid unless ttl is positive
//	ExpireAt(ctx, t) (existed bool, error)
//	TTL(ctx) (time.Duration, error)       NoExpiry, or ErrNotFound for no key
//	Persist(ctx) (hadExpiry bool, error)
//	Rename(ctx, name) error               the handle stays bound to the old key
type Handle = handle.Handle

// NoExpiry is the TTL of a key or field that exists and does not expire.
const NoExpiry = handle.NoExpiry
