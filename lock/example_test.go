package lock_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rediskit/rediskit/client/clienttest"
	"github.com/rediskit/rediskit/lock"
)

func ExampleLocker_Do() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	locks := lock.New(c, lock.Options{TTL: 10 * time.Second})
	err := locks.Do(ctx, "order:42", func(ctx context.Context) error {
		// ctx ends if the lock is lost. Nobody else gets in meanwhile:
		_, err := locks.TryLock(ctx, "order:42")
		fmt.Println(errors.Is(err, lock.ErrNotAcquired))
		return nil
	})
	fmt.Println(err)
	// Output:
	// true
	// <nil>
}

func ExampleLocker_TryDo() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	nightly := lock.New(c, lock.Options{MinHold: 5 * time.Minute})
	for replica := range 3 {
		err := nightly.TryDo(ctx, "report", func(context.Context) error {
			fmt.Println("replica", replica, "runs the job")
			return nil
		})
		if err != nil && !errors.Is(err, lock.ErrNotAcquired) {
			panic(err)
		}
	}
	// Output:
	// replica 0 runs the job
}

func ExampleLease_Fence() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	// The store refuses a fence below the highest that it has seen. In SQL:
	//   UPDATE orders SET state = $1, fence = $2 WHERE id = $3 AND fence <= $2
	var highest int64
	write := func(lease *lock.Lease) string {
		if lease.Fence() < highest {
			return "refused"
		}
		highest = lease.Fence()
		return "written"
	}

	locks := lock.New(c, lock.Options{})
	paused, err := locks.Lock(ctx, "order:42")
	if err != nil {
		panic(err)
	}
	c.Redis().Del(ctx, paused.Key()) // as an eviction or a failover may
	err = locks.Do(ctx, "order:42", func(ctx context.Context) error {
		fmt.Println("successor:", write(lock.FromContext(ctx)))
		return nil
	})
	fmt.Println("paused holder:", write(paused))
	fmt.Println(err, errors.Is(paused.Unlock(ctx), lock.ErrLost))
	// Output:
	// successor: written
	// paused holder: refused
	// <nil> true
}

func ExampleLocker_Resume() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	// One process takes the lock, and sends the token along with the job.
	lease, err := lock.New(c, lock.Options{TTL: time.Minute, NoRenewal: true}).Lock(ctx, "export:7")
	if err != nil {
		panic(err)
	}
	token := lease.Token()

	// Another takes it over.
	resumed, err := lock.New(c, lock.Options{}).Resume(ctx, "export:7", token)
	if err != nil {
		panic(err)
	}
	fmt.Println(resumed.Fence() == lease.Fence(), resumed.Unlock(ctx))
	// Output:
	// true <nil>
}

func ExampleSemaphore() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	slots := lock.NewSemaphore(c, 2, lock.Options{})
	for range 3 {
		lease, err := slots.TryAcquire(ctx, "exports")
		fmt.Println(err == nil)
		if err == nil {
			defer lease.Unlock(ctx) //nolint:errcheck // a permit that is not given back expires
		}
	}
	// Output:
	// true
	// true
	// false
}

func ExampleRW() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	rw := lock.NewRW(c, lock.Options{})
	work := func(context.Context) error { return nil }
	err := rw.RDo(ctx, "catalog", func(context.Context) error {
		fmt.Println("another reader:", rw.TryRDo(ctx, "catalog", work) == nil)
		fmt.Println("a writer:", rw.TryDo(ctx, "catalog", work) == nil)
		return nil
	})
	fmt.Println(err)
	// Output:
	// another reader: true
	// a writer: false
	// <nil>
}

func ExampleLimiter() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	logins := lock.NewLimiter(c, lock.Rate{Count: 2, Per: time.Hour})
	for range 3 {
		d, err := logins.Allow(ctx, "logins:ann")
		fmt.Println(d.Allowed, d.Remaining, d.RetryAfter.Round(time.Minute), err)
	}
	// Output:
	// true 1 0s <nil>
	// true 0 0s <nil>
	// false 0 30m0s <nil>
}
