package integration

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/codec"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/scan"
)

func filled(e *env, c *client.Client, n int) (*bound.Hash[int], map[string]int) {
	h, fields := bound.NewHash[int](c, "h"), map[string]int{}
	for i, field := range numbered("f", n) {
		fields[field] = i
	}
	e.ok(h.SetMany(ctx, fields))
	return h, fields
}

// scanOnce scans h, fails on a repeat, and calls meanwhile with the number seen so far.
func scanOnce(e *env, h *bound.Hash[int], o scan.Options, meanwhile func(seen map[string]int)) (map[string]int, error) {
	seen := map[string]int{}
	for entry, err := range h.Scan(ctx, o) {
		if err != nil {
			return seen, err
		}
		if _, again := seen[entry.Field]; again {
			e.Fatalf("%s came twice", entry.Field)
		}
		if seen[entry.Field] = entry.Value; meanwhile != nil {
			meanwhile(seen)
		}
	}
	return seen, nil
}

func TestScan(t *testing.T) {
	everywhere(t, func(e *env) {
		h, fields := filled(e, e.c, 3000)
		e.is(fields)(scanOnce(e, h, scan.Options{Count: 100}, nil))
		e.is(map[string]int{"f2999": 2999})(scanOnce(e, h, scan.Options{Count: 100, Match: "f2999*"}, nil))
		e.fails(client.ErrInvalid)(scanOnce(e, h, scan.Options{Count: -1}, nil))
		e.fails(client.ErrInvalid)(scanOnce(e, h, scan.Options{From: "nonsense"}, nil))
		e.fails(client.ErrWrongType)(scan.Collect(scan.Set(ctx, e.c, "h", scan.Options{})))

		e.ok(e.rdb.HSet(ctx, h.Key(), "empty", "").Err())
		_, err := scanOnce(e, h, scan.Options{}, nil)
		e.undecodable(err, h.Key(), "empty")
		e.is(fields)(scanOnce(e, h, scan.Options{SkipUndecodable: true}, nil))
		e.has(scan.Entry[string]{Field: "empty"})(scan.Collect(scan.Hash(ctx, e.c, "h", scan.Options{Match: "e*"})))
	})
}

func TestScanDropsRepeatsWhenTheHashShrinks(t *testing.T) {
	on(t, []string{"redis", "redis6.2", "container"}, func(e *env) {
		// Pages are fetched ahead, so the hash shrinks just before the second request.
		shrinking := func(o scan.Options) (fields []string) {
			c := client.New(e.dial(nil)).WithPrefix(e.c.Key(""))
			h, all := filled(e, e.c, 2000)
			c.Redis().AddHook(around(func(cmds []redis.Cmder, send func() error) error {
				err := send()
				if args := cmds[0].Args(); args[0] == "hscan" && args[2] == uint64(0) {
					page, _ := e.rdb.HScan(ctx, h.Key(), 0, "", 10).Val()
					must(h.Remove(ctx, slices.DeleteFunc(slices.Collect(maps.Keys(all)), func(f string) bool { return slices.Contains(page, f) })...))
					for range 2000 {
						must(h.Remove(ctx, "x"))
						e.ok(h.Set(ctx, "x", 0))
					}
					must(h.Remove(ctx, "x"))
				}
				return err
			}))
			for _, entry := range must(scan.Collect(scan.Hash(ctx, c, "h", o))) {
				fields = append(fields, entry.Field)
			}
			return fields
		}
		fields := shrinking(scan.Options{Count: 10})
		e.has(anys(fields)...)(e.rdb.HKeys(ctx, e.c.Key("h")).Result())
		fields = shrinking(scan.Options{Count: 10, AllowRepeats: true})
		assert.Greater(e, int64(len(fields)), e.rdb.HLen(ctx, e.c.Key("h")).Val(), "the server does repeat")
	})
}

func TestScanResumesFromWhatWasConsumed(t *testing.T) {
	on(t, append(realRedis, "acl", "ring"), func(e *env) {
		h, fields := filled(e, e.c, 5000)
		var last scan.Progress
		o, seen := scan.Options{Count: 100, Progress: func(p scan.Progress) { last = p }}, map[string]int{}
		for entry, err := range h.Scan(ctx, o) {
			e.ok(err)
			if seen[entry.Field] = entry.Value; len(seen) == 2550 {
				break
			}
		}
		assert.InDelta(e, 2490, last.Elements, 60)
		o.From = last.Cursor
		rest := must(scanOnce(e, h, o, nil))
		assert.Less(e, len(rest), 2600)
		maps.Copy(seen, rest)
		assert.Equal(e, fields, seen)

		o.From = last.Cursor
		assert.Empty(e, must(scanOnce(e, h, o, nil)))
		o.From = "0123456789abcdef:77"
		e.is(fields)(scanOnce(e, h, o, nil))
	})
}

func TestScanStartsOverWhenItsServerChanges(t *testing.T) {
	s := ownServer(t, harness.Redis8)
	e := onServer(t, at(s.Addr))
	h, fields := filled(e, e.c, 10_000)
	e.ok(s.Do("save"))
	var before scan.Cursor
	o := scan.Options{Count: 100, Progress: func(p scan.Progress) {
		if p.Elements < 5000 {
			before = p.Cursor
		}
	}}
	e.is(fields)(scanOnce(e, h, o, func(seen map[string]int) {
		if len(seen) == 5000 {
			e.ok(s.Restart()) // with another hash seed
		}
	}))
	e.is(fields)(scanOnce(e, h, scan.Options{From: before}, nil))

	_, err := scanOnce(e, h, o, func(map[string]int) { s.Kill() })
	assert.Error(t, err)
}

func TestKeysTakesItsPrefixLiterally(t *testing.T) {
	everywhere(t, func(e *env) {
		prefixes := []string{"[a]", "a", "*", "?", `\`}
		for _, prefix := range prefixes {
			for _, name := range numbered("k", 40) {
				e.ok(bound.NewValue[int](e.c.WithPrefix(prefix), name).Set(ctx, 1))
			}
		}
		for _, prefix := range prefixes {
			e.has(anys(numbered("k", 40))...)(scan.Collect(scan.Keys(ctx, e.c.WithPrefix(prefix), scan.Options{})))
		}
		e.has("*k7")(scan.Collect(scan.Keys(ctx, e.c, scan.Options{Match: scan.Escape("*") + "k7"})))
		filled(e, e.c, 1)
		e.has("h")(scan.Collect(scan.Keys(ctx, e.c, scan.Options{Type: "hash"})))
	})
}

func TestKeysFailsWhenARingShardIsDown(t *testing.T) {
	a, b := ownServer(t, harness.Redis8), ownServer(t, harness.Redis8)
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": a.Addr, "b": b.Addr}, HeartbeatFrequency: 10 * time.Millisecond, DialerRetries: 1, MaxRetries: -1})
	defer ring.Close()
	c := client.New(ring)
	for i := range 20 {
		require.NoError(t, bound.NewValue[int](c, strconv.Itoa(i)).Set(ctx, i))
	}
	assert.Len(t, must(scan.Collect(scan.Keys(ctx, c, scan.Options{}))), 20)
	b.Kill()
	assert.Error(t, dropped(scan.Collect(scan.Keys(ctx, c, scan.Options{}))))
	require.Eventually(t, func() bool { return ring.Len() == 1 }, 10*time.Second, 10*time.Millisecond)
	assert.ErrorContains(t, dropped(scan.Collect(scan.Keys(ctx, c, scan.Options{}))), "1 of the Ring's 2 shards")
}

func TestKeysTellsShardsOnOneServerApart(t *testing.T) {
	s := ownServer(t, harness.Redis8)
	databases := 0
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": s.Addr, "b": "localhost:" + s.Port()}, NewClient: func(o *redis.Options) *redis.Client {
		o.Addr, o.DB = s.Addr, databases
		databases++
		return redis.NewClient(o)
	}})
	defer ring.Close()
	c := client.New(ring)
	for _, name := range numbered("k", 20) {
		require.NoError(t, bound.NewValue[int](c, name).Set(ctx, 1))
	}
	assert.Len(t, must(scan.Collect(scan.Keys(ctx, c, scan.Options{Progress: func(scan.Progress) {}}))), 20)
}

func TestKeysFailsWhileKeysMoveToAMasterThatIsHidden(t *testing.T) {
	slow(t)
	e, cluster := ownCluster(t, false)
	e.ok(bound.NewValue[int](e.c, "k").Set(ctx, 1))
	source, _, err := cluster.Owner(e.c.Key("k"))
	e.ok(err)
	// Before Redis 7.0, go-redis is told only of masters that own a slot.
	narrow := redis.NewClusterClient(&redis.ClusterOptions{ClusterSlots: func(context.Context) ([]redis.ClusterSlot, error) {
		return []redis.ClusterSlot{{End: 16383, Nodes: []redis.ClusterNode{{Addr: source.Addr}}}}, nil
	}})
	defer narrow.Close()
	e.ok(cluster.Migrate(e.c.Key("k"), func() {
		assert.ErrorContains(t, dropped(scan.Collect(scan.Keys(ctx, client.New(narrow), scan.Options{}))), "does not know yet")
	}))
}

func TestRankingDecimals(t *testing.T) {
	everywhere(t, func(e *env) {
		flows := bound.NewHash[decimal.Decimal](e.c, "flows").WithCodec(codec.Text[decimal.Decimal]())
		e.ok(e.rdb.HSet(ctx, flows.Key(), "b:1", "0.1", "b:2", "0.2", "a:1", "0.30", "c:1", "0.25").Err())
		totals := must(scan.Group(flows.Scan(ctx, scan.Options{}), func(e scan.Entry[decimal.Decimal]) (string, decimal.Decimal) {
			return e.Field[:1], e.Value
		}, scan.SumDecimal))
		assert.Equal(e, "[{a 0.3} {b 0.3}]", fmt.Sprint(scan.Top(totals, 2, decimal.Decimal.Cmp)))
	})
}
