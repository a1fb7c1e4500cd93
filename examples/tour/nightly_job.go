package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/lock"
)

// nightlyJob is fired by three replicas, one after the other. MinHold keeps the lock
// after the first has finished, and TryDo makes the others skip rather than wait.
func nightlyJob(ctx context.Context, c *client.Client) (string, error) {
	runs := 0
	for range 3 {
		replica := lock.New(c, lock.Options{MinHold: time.Minute})
		err := replica.TryDo(ctx, "nightly-report", func(context.Context) error {
			runs++
			return nil
		})
		if err != nil && !errors.Is(err, lock.ErrNotAcquired) {
			return "", err
		}
	}
	return fmt.Sprintf("fired 3 times, ran %d", runs), nil
}
