// Package lock coordinates processes through Redis.
//
// To let one caller at a time do something, use a [Locker]. To let a few, use a
// [Semaphore], and to let many readers or one writer, an [RW]. All three serve their
// waiters in order of arrival and give a [Lease], which renews itself, has a fencing
// number, and tells its holder of a loss before anyone else can take its place. To bound
// how often something happens, use a [Limiter].
//
// A Locker's lock is a plain string at the caller's key, so it excludes, and is excluded
// by, code that uses SET NX PX. Like a sync.Mutex, it is not re-entrant. On a go-redis
// Ring or MultiDBClient, which move keys when a server looks down, all but the Limiter
// give client.ErrUnsupported.
//
// The server must not evict keys: set maxmemory-policy to noeviction. No lock can stop a
// paused process from writing late, nor survive a failover that loses its key. Pass
// [Lease.Fence] to the store that the lock protects, and let that refuse a number below
// the highest it has seen.
package lock
