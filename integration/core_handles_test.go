package integration

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/pipeline"
	"github.com/rediskit/rediskit/scan"
)

// The two key names of an everyHandle, which share a slot.
const (
	mainKey  = "{calls}main"
	otherKey = "{calls}other"
)

var (
	someDay    = date(2026, 5, 1, time.UTC)
	somePoint  = geo.Point{Lon: 5, Lat: 5}
	someCircle = geo.Query{Radius: geo.Kilometer}
)

type twoFields struct {
	F int `redis:"f"`
	G int `redis:"g"`
}

// everyHandle is a handle of each type on one key, for a handleCall to pick from.
type everyHandle struct {
	ctx   context.Context
	size  int          // how many elements a variadic or bulk call gets
	other *everyHandle // on otherKey, with no expiry

	value   *bound.Value[int]
	float   *bound.Value[float64]
	text    *bound.Value[string]
	hash    *bound.Hash[int]
	floats  *bound.Hash[float64]
	record  *bound.Struct[twoFields]
	set     *bound.Set[int]
	sorted  *bound.SortedSet[int]
	list    *bound.List[int]
	hll     *bound.HLL[int]
	bits    *bound.BitSet
	packed  *bound.BitField[uint8]
	days    *bound.Calendar
	places  *geo.Ops[int]
	filter  *bloom.Filter[int]
	rolling *bloom.Rolling[int]
}

// bindEvery binds the handles to mainKey, with the expiry x.
func bindEvery(c *client.Client, x expiry) *everyHandle {
	h := bindEveryTo(c, mainKey, x)
	h.other = bindEveryTo(c, otherKey, expiry{})
	return h
}

func bindEveryTo(c *client.Client, name string, x expiry) *everyHandle {
	return &everyHandle{
		ctx:     ctx,
		size:    3,
		value:   with(bound.NewValue[int](c, name), x),
		float:   with(bound.NewValue[float64](c, name), x),
		text:    with(bound.NewValue[string](c, name), x),
		hash:    with(bound.NewHash[int](c, name), x),
		floats:  with(bound.NewHash[float64](c, name), x),
		record:  with(bound.NewStruct[twoFields](c, name), x),
		set:     with(bound.NewSet[int](c, name), x),
		sorted:  with(bound.NewSortedSet[int](c, name), x),
		list:    with(bound.NewList[int](c, name), x),
		hll:     with(bound.NewHLL[int](c, name), x),
		bits:    with(bound.NewBitSet(c, name), x),
		packed:  with(bound.NewBitField[uint8](c, name, bound.BitFieldOptions{}), x),
		days:    with(bound.NewCalendar(c, name, date(2026, 1, 1, time.UTC)), x),
		places:  with(geo.New[int](c, name), x),
		filter:  with(bloom.New[int](c, name, small), x),
		rolling: bloom.NewRolling[int](c, name, small, bloom.Window{Period: time.Hour, Keep: 2}),
	}
}

// seedFor gives both keys one element of the type that call works on, and returns a
// client with a prefix for this use alone.
func seedFor(e *env, c *client.Client, call handleCall) *client.Client {
	e.Helper()
	c = c.WithPrefix(fmt.Sprint(serial.Add(1), ":"))
	kind := call.name[:strings.LastIndex(call.name, ".")]
	for _, name := range []string{mainKey, otherKey} {
		e.ok(bindEveryTo(c, name, expiry{}).seed(kind))
	}
	return c
}

func (h *everyHandle) seed(kind string) error {
	switch kind {
	case "Hash", "Struct":
		return h.hash.Set(ctx, "f", 1)
	case "Set":
		return dropped(h.set.Add(ctx, 1))
	case "SortedSet":
		return dropped(h.sorted.Add(ctx, 1, 1))
	case "List":
		return dropped(h.list.Push(ctx, bound.Back, 1))
	case "HLL":
		return h.hll.Add(ctx, 1)
	case "geo":
		return h.places.Add(ctx, 1, somePoint)
	case "bloom":
		return dropped(h.filter.Create(ctx))
	case "bloom.Rolling":
		return dropped(h.rolling.Add(ctx, 1))
	default:
		return h.value.Set(ctx, 1)
	}
}

func (h *everyHandle) items() (items []int) {
	for i := range h.size {
		items = append(items, i)
	}
	return items
}

func (h *everyHandle) offsets() []int64 { return stepping(0, 1000*int64(h.size), 1000) }

func (h *everyHandle) fields() map[string]int {
	fields := map[string]int{}
	for i, field := range numbered("f", h.size) {
		fields[field] = i
	}
	return fields
}

func (h *everyHandle) scored() (members []scan.Scored[int]) {
	for i := range h.size {
		members = append(members, scan.Scored[int]{Member: i})
	}
	return members
}

func (h *everyHandle) located() (places []geo.Place[int]) {
	for i := range h.size {
		places = append(places, geo.Place[int]{Member: i})
	}
	return places
}

// onOwnRedis returns an env for a Redis 8 of the test's own, with a client of options o.
func onOwnRedis(t *testing.T, o redis.UniversalOptions) (*env, *harness.Server) {
	s := ownServer(t, harness.Redis8)
	o.Addrs = []string{s.Addr}
	return onServer(t, o), s
}

// subtest runs test with an env of its own on e's target.
func subtest(e *env, name string, test func(e *env)) {
	e.Run(name, func(t *testing.T) { test(newEnv(t, e.Target)) })
}

// sendingWay is a way to send an Op.
type sendingWay string

var sendingWays = []sendingWay{"directly", "in a Batch", "in an atomic batch", "in a Batcher"}

// sendOp sends op, which c has made, in the given way.
func sendOp[T any](way sendingWay, c *client.Client, op client.Op[T]) (T, error) {
	b := pipeline.NewBatch(c)
	switch way {
	case "directly":
		return op.Run(ctx)
	case "in a Batcher":
		future, _ := pipeline.Submit(ctx, pipeline.NewBatcher(c, pipeline.BatcherOptions{}), op)
		return future.Wait(ctx)
	case "in an atomic batch":
		b = pipeline.NewAtomicBatch(c)
	}
	future := pipeline.Queue(b, op)
	_ = b.Exec(ctx) // The future holds the error too.
	return future.Result()
}

// goDoc returns what `go doc` prints for a symbol of one of the library's packages.
func goDoc(t *testing.T, folder, symbol string) string {
	command := exec.Command("go", "doc", folder, symbol)
	command.Dir = harness.Root()
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}
