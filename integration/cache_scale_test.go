package integration

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/cache"
)

// It measures the heap, and so runs alone. The benchmark's scale/cache cases time the commands,
// and its memory/cache cases load all of a million ids.
func TestGetManyOfAMillionIDsStaysBounded(t *testing.T) {
	slow(t)
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	ids := idsBelow(1_000_000)
	values := bound.NewValues[int, string](e.c, "row:")
	stored := rowsOf(ids[:1000])
	e.ok(values.SetMany(ctx, stored))

	// Few ids have a row, so that the heap shows what the call holds beside its result.
	var trips, mostWords int
	var peak uint64
	e.rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
		err := send()
		for _, cmd := range cmds {
			mostWords = max(mostWords, len(cmd.Args()))
		}
		trips++
		if trips%100 == 0 {
			peak = max(peak, heapInUse())
		}
		return err
	}))
	var mostIDs int
	rows := cache.New(values, func(_ context.Context, ids []int) (map[int]string, error) {
		mostIDs = max(mostIDs, len(ids))
		return nil, nil
	}, cache.Options{TTL: time.Hour})

	before := heapInUse()
	e.is(stored)(values.GetMany(ctx, ids))
	e.is(stored)(rows.GetMany(ctx, ids[:100_000]))
	e.ok(rows.Invalidate(ctx, ids...))
	held := (int64(peak) - int64(before)) >> 10
	e.Logf("%d KB held, and at most %d words in a command", held, mostWords)
	assert.Less(e, held, int64(20<<10))
	assert.LessOrEqual(e, mostWords, 1010)
	assert.Equal(e, 1000, mostIDs)
	e.is(0)(e.rdb.DBSize(ctx).Result())
}
