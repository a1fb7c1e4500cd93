package integration

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
)

func TestReplicasMustConfirm(t *testing.T) {
	check := func(e *env, replica *harness.Server) {
		locks := e.locker(lock.Options{TTL: 900 * time.Millisecond, Replicas: 1})
		var lease *lock.Lease
		// A replica that has just connected acknowledges only after a second.
		e.ok(harness.Await(func() (err error) { lease, err = locks.Lock(ctx, "l"); return err }))
		e.ok(lease.Extend(ctx, time.Second))
		conn := replica.Admin.Conn()
		defer conn.Close()
		_ = conn.ReadOnly(ctx) // only Cluster needs it
		assert.True(e, strings.Contains(conn.Get(ctx, lease.Key()).Val(), ":"), "the replica has the token")

		replica.Kill()
		<-lease.Context().Done()
		assert.ErrorIs(e, context.Cause(lease.Context()), lock.ErrNotReplicated)
		assert.ErrorIs(e, lease.Unlock(ctx), lock.ErrLost)
		e.fails(lock.ErrNotReplicated)(locks.TryLock(ctx, "l"))
		e.is(lock.State{})(locks.Inspect(ctx, "l"))
	}
	t.Parallel()
	t.Run("standalone", func(t *testing.T) {
		master := ownServer(t, harness.Redis8)
		check(onServer(t, at(master.Addr)), ownServer(t, harness.Redis8, "--replicaof", "127.0.0.1", master.Port()))
	})
	if !everything {
		return
	}
	t.Run("sentinel", func(t *testing.T) {
		e, s := ownSentinel(t)
		check(e, s.Servers[1])
	})
	t.Run("cluster", func(t *testing.T) {
		e, c := ownCluster(t, true)
		master, _, err := c.Owner(e.c.Key("l"))
		e.ok(err)
		check(e, c.Servers[3+slices.Index(c.Servers, master)])
	})
}
