package integration

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
)

// failOver kills a master in mid-work, and waits until writes succeed again.
func failOver(e *env, master *harness.Server, recovered func() error) {
	locks := e.locker(lock.Options{})
	before := must(locks.Lock(ctx, "{w}fenced"))
	e.ok(before.Unlock(ctx))
	endure(e, func(w *workload, _ *harness.Proxy) int {
		w.distrustThePast() // nothing says how far the replica lags
		w.atRisk(func() {
			time.Sleep(500 * time.Millisecond)
			master.Kill()
			e.ok(recovered())
			e.ok(harness.Await(func() error { return dropped(bound.NewValue[int](w.c, "{w}probe").IncrBy(ctx, 1)) }))
		})
		time.Sleep(500 * time.Millisecond)
		return 1
	})
	e.ok(harness.Await(func() error {
		return locks.Do(ctx, "{w}fenced", func(ctx context.Context) error {
			assert.Greater(e, lock.FromContext(ctx).Fence(), before.Fence())
			return nil
		})
	}))
}

func TestSentinelFailover(t *testing.T) {
	slow(t)
	e, s := ownSentinel(t, soakArgs()...)
	failOver(e, s.Servers[0], func() error { return s.AwaitMaster(s.Servers[1]) })
}

func TestClusterFailover(t *testing.T) {
	slow(t)
	e, cluster := ownCluster(t, true, soakArgs()...)
	master, _, err := cluster.Owner("{w}")
	e.ok(err)
	e.ok(master.AwaitReplica())
	failOver(e, master, func() error {
		replica := cluster.Servers[3+slices.Index(cluster.Servers, master)]
		return harness.Await(func() error {
			if !replica.IsMaster() {
				return fmt.Errorf("%s is still a replica", replica.Addr)
			}
			return nil
		})
	})
}
