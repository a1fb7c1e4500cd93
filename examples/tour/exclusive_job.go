package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/lock"
)

// exclusiveJob lets two workers take turns, and then shows that a holder whose lease
// has run out cannot release its successor.
func exclusiveJob(ctx context.Context, c *client.Client) (string, error) {
	locks := lock.New(c, lock.Options{TTL: 10 * time.Second})
	var inside, overlaps atomic.Int64
	done := make(chan error)
	for range 2 {
		go func() {
			done <- locks.Do(ctx, "order:42", func(context.Context) error {
				overlaps.Add(inside.Add(1) - 1)
				defer inside.Add(-1)
				time.Sleep(20 * time.Millisecond)
				return nil
			})
		}()
	}
	if err := errors.Join(<-done, <-done); err != nil {
		return "", err
	}

	stale, err := lock.New(c, lock.Options{TTL: 200 * time.Millisecond, NoRenewal: true}).Lock(ctx, "order:42")
	if err != nil {
		return "", err
	}
	var result string
	err = locks.Do(ctx, "order:42", func(ctx context.Context) error {
		lost := errors.Is(stale.Unlock(ctx), lock.ErrNotHeld)
		state, err := locks.Inspect(ctx, "order:42")
		result = fmt.Sprintf("%d overlaps; stale unlock refused: %v, successor still holds: %v", overlaps.Load(), lost, state.Held)
		return err
	})
	return result, err
}
