package integration

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
	"github.com/rediskit/rediskit/scan"
)

// scanKind is one of the scans, with a way to give it n elements.
type scanKind struct {
	name string
	fill func(c *client.Client, n int) error
	// count scans in pages of about 100, and calls each with the number of elements so far.
	count func(ctx context.Context, c *client.Client, each func(found int)) (int, error)
}

func countScanned[T any](elements iter.Seq2[T, error], each func(found int)) (found int, _ error) {
	for _, err := range elements {
		if err != nil {
			return found, err
		}
		found++
		each(found)
	}
	return found, nil
}

var smallPages = scan.Options{Count: 100}

// keyScans are the scans of one key, which is called "k".
var keyScans = []scanKind{
	{
		name: "Hash",
		fill: func(c *client.Client, n int) error {
			return bound.NewHash[int](c, "k").SetMany(ctx, (&everyHandle{size: n}).fields())
		},
		count: func(ctx context.Context, c *client.Client, each func(int)) (int, error) {
			return countScanned(bound.NewHash[int](c, "k").Scan(ctx, smallPages), each)
		},
	},
	{
		name: "Set",
		fill: func(c *client.Client, n int) error {
			return dropped(bound.NewSet[string](c, "k").Add(ctx, numbered("m", n)...))
		},
		count: func(ctx context.Context, c *client.Client, each func(int)) (int, error) {
			return countScanned(bound.NewSet[string](c, "k").Scan(ctx, smallPages), each)
		},
	},
	{
		name: "SortedSet",
		fill: func(c *client.Client, n int) error {
			return dropped(bound.NewSortedSet[int](c, "k").AddSeq(ctx, slices.All(make([]float64, n))))
		},
		count: func(ctx context.Context, c *client.Client, each func(int)) (int, error) {
			return countScanned(bound.NewSortedSet[int](c, "k").Scan(ctx, smallPages), each)
		},
	},
}

// everyScan is keyScans, and the scan of key names.
var everyScan = append(slices.Clone(keyScans), scanKind{
	name: "Keys",
	fill: func(c *client.Client, n int) error {
		b := pipeline.NewBatch(c)
		for _, name := range numbered("k", n) {
			pipeline.Queue(b, bound.NewValue[int](c, name).SetOp(1))
		}
		return b.Exec(ctx)
	},
	count: func(ctx context.Context, c *client.Client, each func(int)) (int, error) {
		return countScanned(scan.Keys(ctx, c, smallPages), each)
	},
})

func TestAScanHoldsNoConnectionWhileItsLoopRuns(t *testing.T) {
	t.Parallel()
	for _, pool := range []int{1, 4} {
		e, _ := onOwnRedis(t, redis.UniversalOptions{PoolSize: pool})
		for _, kind := range everyScan {
			subtest(e, fmt.Sprint(kind.name, " on a pool of ", pool), func(e *env) {
				e.ok(kind.fill(e.c, 1000))
				lease := must(lock.New(client.New(e.rdb), lock.Options{}).TryLock(ctx, e.Name()))
				patience := within(e, 5*time.Second)
				var scans, inLoop, called sync.WaitGroup
				inLoop.Add(pool)
				called.Add(pool)
				for range pool {
					scans.Go(func() {
						// All scans are in their loops from before the first call until after the last.
						meet := sync.OnceFunc(func() {
							inLoop.Done()
							inLoop.Wait()
							e.is(false)(bound.NewValue[int](e.c, "other").Exists(patience))
							assert.NoError(e, lease.Extend(patience, time.Minute))
							called.Done()
							called.Wait()
						})
						defer meet()
						e.is(1000)(kind.count(ctx, e.c, func(int) { meet() }))
					})
				}
				scans.Wait()
				e.ok(lease.Unlock(ctx))
			})
		}
	}
}

// CLIENT KILL closes the connections as the server's idle timeout would, without the wait.
func TestASlowScanOutlastsFiveClosedConnections(t *testing.T) {
	t.Parallel()
	e, s := onOwnRedis(t, redis.UniversalOptions{})
	for _, kind := range everyScan {
		subtest(e, kind.name, func(e *env) {
			e.ok(kind.fill(e.c, 3000))
			e.is(3000)(kind.count(ctx, e.c, func(found int) {
				if found%500 == 1 && found > 1 {
					e.ok(s.Do("client", "kill", "type", "normal"))
				}
			}))
		})
	}
}
