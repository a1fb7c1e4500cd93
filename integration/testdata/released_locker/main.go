// This program is built against the released library. It takes a URL and a lock's key, and
// follows orders from its input:
//
//	try, lock  acquire, and print the fence, or 0 if the lock is held
//	unlock     release
//	count n    add 1 to a counter n times under the lock, and print how many fences did not rise
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/lock"
)

var ctx = context.Background()

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	c, err := client.Open(ctx, os.Args[1])
	check(err)
	locks, key := lock.New(c, lock.Options{}), os.Args[2]
	var lease *lock.Lease
	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); {
		order, number, _ := strings.Cut(orders.Text(), " ")
		switch order {
		case "try":
			lease, err = locks.TryLock(ctx, key)
			report(lease, err)
		case "lock":
			lease, err = locks.Lock(ctx, key)
			report(lease, err)
		case "unlock":
			check(lease.Unlock(ctx))
		case "count":
			n, err := strconv.Atoi(number)
			check(err)
			fmt.Println(count(c, locks, key, n))
		}
	}
}

func report(lease *lock.Lease, err error) {
	if errors.Is(err, lock.ErrNotAcquired) {
		fmt.Println(0)
		return
	}
	check(err)
	fmt.Println(lease.Fence())
}

func count(c *client.Client, locks *lock.Locker, key string, n int) (staleFences int) {
	for range n {
		check(locks.Do(ctx, key, func(ctx context.Context) error {
			var count, last int64
			_, _ = fmt.Sscan(c.Redis().Get(ctx, key+":count").Val(), &count, &last) // at first there is none
			fence := lock.FromContext(ctx).Fence()
			if fence <= last {
				staleFences++
			}
			return c.Redis().Set(ctx, key+":count", fmt.Sprint(count+1, fence), 0).Err()
		}))
	}
	return staleFences
}
