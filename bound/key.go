package bound

import (
	"context"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/family"
	"github.com/rediskit/rediskit/internal/handle"
)

// Key is a key of any type. It has the methods of [client.Handle], and no others.
type Key struct{ client.Handle }

// NewKey binds a Key to the key name.
func NewKey(c *client.Client, name string) *Key { return &Key{handle.New(c, name)} }

// Delete removes any number of keys, of any types and in any slots and shards (UNLINK). The
// names are under c's prefix. It survives a lost reply, and is not atomic.
func Delete(ctx context.Context, c *client.Client, names ...string) error {
	const name = "Delete"
	prefix := handle.New(c, "")
	keysOf := func(names []string) ([]string, error) {
		keys := make([]string, len(names))
		for i, name := range names {
			keys[i] = c.Key(name)
		}
		return keys, nil
	}
	return handle.Do(ctx, &prefix, name, func(ctx context.Context) error {
		return family.Unlink(ctx, handle.Client(&prefix), name, names, keysOf)
	})
}
