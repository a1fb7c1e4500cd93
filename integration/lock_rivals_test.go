package integration

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/lock"
)

const roleVariable = "REDISKIT_ROLE"

// playRole is the main function of a rival process: it takes the lock at an address
// and key, and holds it until it is killed.
func playRole(args []string) {
	must(lock.New(must(client.Open(ctx, args[0])), lock.Options{TTL: time.Second}).Lock(ctx, args[1]))
	fmt.Println("acquired")
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

func startRival(e *env) (kill func(), output *bufio.Reader) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), roleVariable+"="+e.URL+" "+e.c.Key("l"))
	must(cmd.StdinPipe())
	output = bufio.NewReader(must(cmd.StdoutPipe()))
	e.ok(cmd.Start())
	kill = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	e.Cleanup(kill)
	return kill, output
}

func TestKilledProcessesDoNotBlockTheLock(t *testing.T) {
	onRealRedis(t, func(e *env) {
		locks := e.locker(lock.Options{})
		holder := must(locks.Lock(ctx, "l"))
		killWaiter, _ := startRival(e)
		awaitState(e, true, 1)
		next := make(chan *lock.Lease)
		go func() { next <- must(locks.Lock(ctx, "l")) }()
		awaitState(e, true, 2)
		killWaiter()
		killed := time.Now()
		e.ok(holder.Unlock(ctx))
		e.ok((<-next).Unlock(ctx))
		e.Logf("the next waiter acquired %v after the kill", time.Since(killed))
		assert.Less(e, time.Since(killed), 2500*time.Millisecond)

		killHolder, output := startRival(e)
		e.is("acquired\n")(output.ReadString('\n'))
		killHolder()
		e.ok(must(locks.Lock(within(e, 3*time.Second), "l")).Unlock(ctx))
	})
}

func TestTheLockExcludesOtherLibrariesBothWays(t *testing.T) {
	onRealRedis(t, func(e *env) {
		key, locks := e.c.Key("l"), e.locker(lock.Options{})
		for name, try := range map[string]func() (release func() error, err error){
			"SET NX PX": func() (func() error, error) {
				return func() error { return e.rdb.Del(ctx, key).Err() }, e.rdb.Do(ctx, "set", key, "token", "nx", "px", 60_000).Err()
			},
			"redsync": func() (func() error, error) {
				m := redsync.New(goredis.NewPool(e.rdb)).NewMutex(key)
				return func() error { return dropped(m.Unlock()) }, m.TryLock()
			},
			"redislock": func() (func() error, error) {
				l, err := redislock.Obtain(ctx, e.rdb, key, time.Minute, nil)
				return func() error { return l.Release(ctx) }, err
			},
		} {
			lease := must(locks.TryLock(ctx, "l"))
			require.Error(e, dropped(try()), name)
			e.ok(lease.Unlock(ctx))
			release := must(try())
			e.fails(lock.ErrNotAcquired)(locks.TryLock(ctx, "l"))
			queueUp(e, []*lock.Locker{locks}, func() { e.ok(release()) })
		}
	})
}
