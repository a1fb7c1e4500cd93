package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
)

func TestWaitersShareHalfOfThePool(t *testing.T) {
	for poolSize, wantBlocked := range map[int]int64{1: 0, 2: 1, 20: 10} {
		rdb := redis.NewClient(&redis.Options{Addr: "127.0.0.1:0", PoolSize: poolSize}) // it is never dialled
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			var (
				waiters       sync.WaitGroup
				mu            sync.Mutex
				blocked, most int64
				longestGap    atomic.Int64
			)
			began := time.Now()
			for range 50 {
				waiters.Go(func() {
					last := time.Now()
					err := NewConn(rdb).Poll(ctx, "k", func(block time.Duration) (bool, error) {
						mu.Lock()
						longestGap.Store(max(longestGap.Load(), int64(time.Since(last))))
						if block > 0 {
							blocked++
							most = max(most, blocked)
						}
						mu.Unlock()
						time.Sleep(block)
						mu.Lock()
						defer mu.Unlock()
						if block > 0 {
							blocked--
						}
						last = time.Now()
						return false, nil
					})
					assert.ErrorIs(t, err, context.DeadlineExceeded)
				})
			}
			waiters.Wait()
			assert.Equal(t, wantBlocked, most)
			assert.LessOrEqual(t, time.Duration(longestGap.Load()), pollEvery)
			assert.LessOrEqual(t, time.Since(began), 2*time.Second+blockFor)
			assert.Empty(t, blocking.nodes)
		})
		assert.NoError(t, rdb.Close())
	}
}
