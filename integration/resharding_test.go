package integration

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
	"github.com/rediskit/rediskit/scan"
)

func TestWhileASlotMigrates(t *testing.T) {
	slow(t)
	e, cluster := ownCluster(t, false)
	c := e.c.WithPrefix("{m}")
	h, fields := filled(e, c, 3000)
	f, locks := bloom.New[string](c, "f", small), lock.New(c, lock.Options{TTL: time.Second})
	must(f.Create(ctx))
	holder, waited := must(locks.Lock(ctx, "l")), make(chan error)
	go func() { waited <- locks.Do(ctx, "l", func(context.Context) error { return nil }) }()

	steps := 0
	e.ok(cluster.Migrate("{m}", func() {
		steps++
		items := numbered(fmt.Sprint(steps, ":"), 2000)
		must(f.AddMany(ctx, items))
		assert.Equal(t, len(items), trues(must(f.ContainsMany(ctx, items))))
		e.is(fields)(scanOnce(e, h, scan.Options{Count: 100}, nil))
		if steps <= 3 {
			e.ok(holder.Extend(ctx, time.Second))
		}
		if steps == 3 {
			e.ok(holder.Unlock(ctx))
		}
	}))
	e.ok(<-waited)

	// The hash moves in mid-scan.
	e.is(fields)(scanOnce(e, h, scan.Options{Count: 100}, func(seen map[string]int) {
		if len(seen) == 1000 {
			e.ok(cluster.Migrate("{m}", func() {}))
		}
	}))

	// Keys move from masters that are still to be scanned to ones that are done.
	plain := e.c.WithPrefix("plain:")
	for _, name := range numbered("", 300) {
		e.ok(bound.NewValue[int](plain, name).Set(ctx, 1))
	}
	var found []string
	for name, err := range scan.Keys(ctx, plain, scan.Options{Count: 10}) {
		e.ok(err)
		if found = append(found, name); len(found) == 120 {
			for _, other := range numbered("", 60) {
				e.ok(cluster.Migrate(plain.Key(other), func() {}))
			}
		}
	}
	require.Len(t, must(scan.Collect(scan.Keys(ctx, plain, scan.Options{}))), 300, "the migrations have lost keys")
	assert.ElementsMatch(t, numbered("", 300), found)

	cluster.Servers[2].Kill()
	assert.Error(t, dropped(scan.Collect(scan.Keys(ctx, plain, scan.Options{}))))
}

func TestARedirectedWriteThatIsCutIsAppliedOnce(t *testing.T) {
	slow(t)
	e, cluster := ownCluster(t, false)
	for i, newBatch := range []func(*client.Client) *pipeline.Batch{pipeline.NewBatch, pipeline.NewAtomicBatch} {
		c, proxy := e.proxied()
		h := bound.NewHash[int](c, fmt.Sprint("{r}", i))
		must(h.Len(ctx))
		e.ok(cluster.Migrate("{r}", func() {}))
		b := newBatch(c)
		pipeline.Queue(b, h.IncrByOp("a", 1))
		second := pipeline.Queue(b, h.IncrByOp("b", 1))
		proxy.Arm(harness.Stall, "hincrby").Release() // this one meets MOVED
		cut(e, proxy, "hincrby", func() { assert.Error(t, b.Exec(ctx)) })
		e.fails(client.ErrUnknownOutcome)(second.Result())
		e.is(map[string]int{"a": 1, "b": 1})(h.GetAll(ctx))
	}
}
