package integration

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bloom"
)

// A managed service pauses writes for a failover. Scripts then wait, and plain reads are answered.
func TestCacheLoadsAtOnceWhileWritesStall(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"a claim", "the filter"} {
		t.Run("the first to stall is "+first, func(t *testing.T) {
			t.Parallel()
			const readTimeout = 5 * time.Second
			e, server := onOwnRedis(t, redis.UniversalOptions{ReadTimeout: readTimeout, MaxRetries: -1})
			rows := rowCache(e.c, new(table).load)
			if first == "the filter" {
				ids := bloom.New[int](e.c, "ids", bloom.Config{Capacity: 100, ErrorRate: 0.01})
				must(ids.Create(ctx))
				must(ids.AddMany(ctx, idsBelow(100)))
				rows = rows.WithFilter(ids)
			}
			must(rows.Get(ctx, 0))
			e.ok(server.Do("client", "pause", time.Hour.Milliseconds(), "write"))
			e.is("row 1")(rows.Get(ctx, 1))

			began := time.Now()
			e.is("row 2")(rows.Get(ctx, 2))
			e.is(rowsOf(idsBelow(5)))(rows.GetMany(ctx, idsBelow(5)))
			assert.Less(e, time.Since(began), readTimeout)
			assert.EqualValues(e, 1, rows.Stats().Hits, "reads are still sent")

			e.ok(server.Do("client", "unpause"))
			e.eventually(func() bool { return dropped(rows.Get(ctx, 9)) == nil && rows.Stats().Hits > 1 })
		})
	}
}
