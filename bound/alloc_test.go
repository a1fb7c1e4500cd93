package bound_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/internal/testclient"
)

var kept any

func TestMakingAHandleAllocatesOnce(t *testing.T) {
	c, stop := testclient.New()
	defer stop()
	cfg, origin := bloom.Config{Capacity: 10, ErrorRate: 0.1}, time.Now()
	for i, construct := range []func(){
		func() { kept = bound.NewValue[time.Time](c, "k") },
		func() { kept = bound.NewHash[int](c, "k") },
		func() { kept = bound.NewStruct[struct{}](c, "k") },
		func() { kept = bound.NewSet[int](c, "k") },
		func() { kept = bound.NewSortedSet[int](c, "k") },
		func() { kept = bound.NewList[int](c, "k") },
		func() { kept = bound.NewHLL[string](c, "k") },
		func() { kept = bound.NewBitSet(c, "k") },
		func() { kept = bound.NewCalendar(c, "k", origin) },
		func() { kept = geo.New[int](c, "k") },
		func() { kept = bloom.New[int](c, "k", cfg) },
		func() { kept = bloom.NewRolling[int](c, "k", cfg, bloom.Window{}) },
	} {
		assert.LessOrEqual(t, testing.AllocsPerRun(100, construct), 1.0, i)
		assert.NotNil(t, kept)
	}
}

func TestOneHugeOffsetCostsTheClientNoMemory(t *testing.T) {
	c, stop := testclient.New()
	defer stop()
	offsets := append(make([]int64, 500), bound.MaxOffset)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	values, err := bound.NewBitSet(c, "b").GetMany(t.Context(), offsets)
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	assert.Equal(t, make([]bool, 501), values)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(2<<20))
}
