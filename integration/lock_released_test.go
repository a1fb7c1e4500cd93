package integration

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
)

// buildReleasedLocker compiles testdata/released_locker against the library as it was released.
func buildReleasedLocker(t *testing.T) string {
	work := t.TempDir()
	archive := filepath.Join(work, "released.tar")
	outputOf(t, harness.Root(), "git", "archive", "-o", archive, releasedCommit)
	outputOf(t, work, "tar", "-xf", archive)
	require.NoError(t, os.CopyFS(filepath.Join(work, "rival"), os.DirFS("testdata/released_locker")))
	program := filepath.Join(work, "locker")
	outputOf(t, work, "go", "build", "-o", program, "./rival")
	return program
}

func TestAReleasedLockerAndANewOneShareALock(t *testing.T) {
	slow(t)
	program := buildReleasedLocker(t)
	on(t, []string{"redis", "redis6.2", "cluster"}, func(e *env) {
		rival := exec.CommandContext(e.Context(), program, e.URL, e.c.Key("l"))
		orders, answers := must(rival.StdinPipe()), bufio.NewReader(must(rival.StdoutPipe()))
		e.ok(rival.Start())
		order := func(text string) { must(fmt.Fprintln(orders, text)) }
		answer := func() (n int64) {
			must(fmt.Fscanln(answers, &n))
			return n
		}
		var highest int64
		rises := func(fence int64) {
			e.Helper()
			assert.Greater(e, fence, highest)
			highest = fence
		}

		locks := e.locker(lock.Options{})
		for range 10 {
			holder := must(locks.Lock(ctx, "l"))
			rises(holder.Fence())
			order("try")
			assert.Zero(e, answer())

			// The released Locker stands in the queue between two waiters of the new one.
			before := waitInTurn(e, locks.Lock)[0]
			order("lock")
			awaitState(e, true, 2)
			after := make(chan *lock.Lease, 1)
			go func() { after <- must(locks.Lock(ctx, "l")) }()
			awaitState(e, true, 3)

			e.ok(holder.Unlock(ctx))
			holder = <-before
			rises(holder.Fence())
			e.ok(holder.Unlock(ctx))
			rises(answer())
			awaitState(e, true, 1)
			e.fails(lock.ErrNotAcquired)(locks.TryLock(ctx, "l"))
			e.fails(lock.ErrNotAcquired)(lock.NewRW(e.c, lock.Options{}).TryRLock(ctx, "l"))
			assert.Empty(e, after)
			order("unlock")
			holder = <-after
			rises(holder.Fence())
			e.ok(holder.Unlock(ctx))
		}

		// Both add to a counter by reading and then writing it, which only exclusion makes safe.
		const each = 300
		order(fmt.Sprint("count ", each))
		sideBySide(4, each, func(int) {
			lease := must(locks.Lock(within(e, time.Minute), "l"))
			var count, fence int64
			_, _ = fmt.Sscan(e.rdb.Get(ctx, lease.Key()+":count").Val(), &count, &fence) // at first there is none
			assert.Greater(e, lease.Fence(), fence)
			assert.NoError(e, e.rdb.Set(ctx, lease.Key()+":count", fmt.Sprint(count+1, lease.Fence()), 0).Err())
			assert.NoError(e, lease.Unlock(ctx))
		})
		assert.Zero(e, answer(), "fences that did not rise")
		assert.Regexp(e, fmt.Sprintf("^%d ", 2*each), e.rdb.Get(ctx, e.c.Key("l:count")).Val())
		e.ok(orders.Close())
		e.ok(rival.Wait())
	})
}
