package engine

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/slot"
)

// CheckHome refuses a key whose Ring shard is down. go-redis would ask another shard in
// its place, which knows nothing of the key.
func (c *Conn) CheckHome(key string) error {
	if c.ring == nil {
		return nil
	}
	shards := c.ring.shards()
	if c.ring.Len() >= len(shards.addrs) {
		return nil
	}
	home := shards.addrs[shards.homes.Get(slot.Tag(key))]
	shard, err := c.ring.GetShardClientForKey(key)
	if err == nil && shard.Options().Addr == home {
		return nil
	}
	return fmt.Errorf("the key's Ring shard, %s, is down", home)
}

// Shards returns all shards of a Ring, or an error if one is down. go-redis would leave that
// one out, and say nothing.
func (c *Conn) Shards() ([]*redis.Client, error) {
	up := c.ring.GetShardClients()
	all := len(c.ring.shards().addrs)
	if len(up) < all {
		return nil, fmt.Errorf("only %d of the Ring's %d shards are up", len(up), all)
	}
	return up, nil
}

// ringWatch knows which shards a Ring has, up or down. Its methods show only those that are up,
// and SetAddrs does not change its options, so this reads its own table. With a go-redis that
// keeps the table elsewhere, the shards are those of the options.
type ringWatch struct {
	*redis.Ring
	mu     *sync.RWMutex // the Ring's own, which guards table; nil if they were not found
	table  reflect.Value // a pointer, which SetAddrs replaces and Close clears
	latest atomic.Pointer[ringShards]
}

// ringShards is one set of shards.
type ringShards struct {
	table reflect.Value     // the struct that it was read from, which never changes
	addrs map[string]string // by name
	homes redis.ConsistentHash
}

func watchRing(ring *redis.Ring) *ringWatch {
	w := &ringWatch{Ring: ring}
	w.remember(reflect.Value{}, ring.Options().Addrs)
	// A field that is missing, or of another kind, makes reflect panic.
	_ = Recovering(func() error {
		sharding := reflect.ValueOf(ring).Elem().FieldByName("sharding").Elem()
		w.table = sharding.FieldByName("shards")
		mu := sharding.FieldByName("mu")
		if w.table.Kind() == reflect.Pointer {
			w.mu = reflect.NewAt(mu.Type(), mu.Addr().UnsafePointer()).Interface().(*sync.RWMutex)
		}
		return nil
	})
	return w
}

func (w *ringWatch) shards() *ringShards {
	latest := w.latest.Load()
	table := w.currentTable()
	if !table.IsValid() || latest.table.IsValid() && latest.table.UnsafeAddr() == table.UnsafeAddr() {
		return latest
	}
	addrs := make(map[string]string)
	err := Recovering(func() error {
		for name, shard := range table.FieldByName("m").Seq2() {
			addrs[name.String()] = shard.Elem().FieldByName("addr").String()
		}
		return nil
	})
	if err != nil {
		addrs = w.Options().Addrs
	}
	return w.remember(table, addrs)
}

func (w *ringWatch) currentTable() reflect.Value {
	if w.mu == nil {
		return reflect.Value{}
	}
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.table.Elem()
}

func (w *ringWatch) remember(table reflect.Value, addrs map[string]string) *ringShards {
	homes := w.Options().NewConsistentHash(slices.Collect(maps.Keys(addrs)))
	shards := &ringShards{table: table, addrs: addrs, homes: homes}
	w.latest.Store(shards)
	return shards
}
