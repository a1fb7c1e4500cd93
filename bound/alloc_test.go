package bound_test

import (
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client/clienttest"
	"github.com/rediskit/rediskit/geo"
)

// kept makes a handle escape to the heap, as one in a struct of the application does.
var kept interface{ Key() string }

func TestMakingAHandleAllocatesOnce(t *testing.T) {
	c, _ := clienttest.New(t)
	cfg, origin := bloom.Config{Capacity: 10, ErrorRate: 0.1}, time.Now()
	var name string
	for i, construct := range []func(){
		func() { kept = bound.NewValue[time.Time](c, name) },
		func() { kept = bound.NewHash[int](c, name) },
		func() { kept = bound.NewStruct[struct{}](c, name) },
		func() { kept = bound.NewSet[int](c, name) },
		func() { kept = bound.NewSortedSet[int](c, name) },
		func() { kept = bound.NewList[int](c, name) },
		func() { kept = bound.NewHLL[string](c, name) },
		func() { kept = bound.NewBitSet(c, name) },
		func() { kept = bound.NewCalendar(c, name, origin) },
		func() { kept = geo.New[int](c, name) },
		func() { kept = bloom.New[int](c, name, cfg) },
		func() { kept = bloom.NewRolling[int](c, name, cfg, bloom.Window{}) },
	} {
		name = "k" + strconv.Itoa(i)
		assert.LessOrEqual(t, testing.AllocsPerRun(100, construct), 1.0, i)
		assert.Equal(t, c.Key(name), kept.Key(), "what was measured made a handle of this key")
	}
}

func TestOneHugeOffsetCostsTheClientNoMemory(t *testing.T) {
	c, _ := clienttest.New(t)
	offsets := append(make([]int64, 500), bound.MaxOffset)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	values, err := bound.NewBitSet(c, "b").GetMany(t.Context(), offsets)
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	assert.Equal(t, make([]bool, 501), values)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(2<<20))
}
