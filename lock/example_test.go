package lock_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rediskit/rediskit/internal/testclient"
	"github.com/rediskit/rediskit/lock"
)

func ExampleLocker_Do() {
	c, stop := testclient.New() // in a program: client.New(rdb)
	defer stop()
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
	c, stop := testclient.New() // in a program: client.New(rdb)
	defer stop()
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
	c, stop := testclient.New() // in a program: client.New(rdb)
	defer stop()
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
