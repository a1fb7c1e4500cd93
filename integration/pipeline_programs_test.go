package integration

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/pipeline"
	"github.com/rediskit/rediskit/scan"
)

// This file makes the seeded programs of the property tests.

// step is an Op with its type hidden. Each form gives its result as text.
type step struct {
	name   string
	run    func() string
	queue  func(*pipeline.Batch) func() string
	submit func(*pipeline.Batcher) func() string
}

func describe[T any](v T, err error) string {
	kinds := []error{
		client.ErrNotFound, client.ErrWrongType, client.ErrOverflow, client.ErrUnknownOutcome, client.ErrCrossSlot,
		client.ErrUnsupported, bloom.ErrNoFilter, bloom.ErrFull,
	}
	for _, kind := range kinds {
		if errors.Is(err, kind) {
			return kind.Error()
		}
	}
	ttl, isTTL := any(v).(time.Duration)
	if isTTL && ttl > 0 {
		return ttl.Round(time.Hour).String()
	}
	return fmt.Sprint(v, err != nil)
}

func stepOf[T any](op client.Op[T]) step {
	later := func(f *pipeline.Future[T]) func() string { return func() string { return describe(f.Result()) } }
	return step{
		run:    func() string { return describe(op.Run(ctx)) },
		queue:  func(b *pipeline.Batch) func() string { return later(pipeline.Queue(b, op)) },
		submit: func(b *pipeline.Batcher) func() string { return later(must(pipeline.Submit(ctx, b, op))) },
	}
}

// draw is the random input of one step.
type draw struct {
	c       *client.Client
	key     string
	rule    expiry
	members []string // one to three, of which some may be equal
	n       int64    // below 16
	number  int64    // small, or a few increments from where an int64 or a Lua number ends
	delta   int64
	filter  bloom.Config
}

func (d draw) member() string { return d.members[0] }

func (d draw) value() *bound.Value[int64] { return with(bound.NewValue[int64](d.c, d.key), d.rule) }
func (d draw) hash() *bound.Hash[int64]   { return with(bound.NewHash[int64](d.c, d.key), d.rule) }
func (d draw) list() *bound.List[string]  { return with(bound.NewList[string](d.c, d.key), d.rule) }
func (d draw) set() *bound.Set[string]    { return with(bound.NewSet[string](d.c, d.key), d.rule) }
func (d draw) bits() *bound.BitSet        { return with(bound.NewBitSet(d.c, d.key), d.rule) }
func (d draw) hll() *bound.HLL[string]    { return with(bound.NewHLL[string](d.c, d.key), d.rule) }

func (d draw) sorted() *bound.SortedSet[string] {
	return with(bound.NewSortedSet[string](d.c, d.key), d.rule)
}

func (d draw) scored() (all []bound.Scored[string]) {
	for i, member := range d.members {
		all = append(all, bound.Scored[string]{Member: member, Score: float64(d.n + int64(i))})
	}
	return all
}

func (d draw) fields() map[string]int64 {
	fields := map[string]int64{}
	for _, member := range d.members {
		fields[member] = d.n
	}
	return fields
}

// family is the operations of one type of key.
type family struct {
	name  string
	moves []func(d draw) step
}

var plainFamilies = []family{
	{"value", []func(draw) step{
		func(d draw) step { return stepOf(d.value().SetOp(d.number)) },
		func(d draw) step { return stepOf(d.value().GetOp()) },
		func(d draw) step { return stepOf(d.value().IncrByOp(d.delta)) },
	}},
	{"value", []func(draw) step{
		func(d draw) step { return stepOf(d.value().SetOp(d.number)) },
		func(d draw) step { return stepOf(d.value().GetOp()) },
		func(d draw) step { return stepOf(d.value().SetIfAbsentOp(d.n)) },
		func(d draw) step { return stepOf(d.value().GetAndSetOp(d.n)) },
		func(d draw) step { return stepOf(d.value().GetAndTouchOp()) },
	}},
	{"hash", []func(draw) step{
		func(d draw) step { return stepOf(d.hash().SetOp(d.member(), d.number)) },
		func(d draw) step { return stepOf(d.hash().GetOp(d.member())) },
		func(d draw) step { return stepOf(d.hash().IncrByOp(d.member(), d.delta)) },
	}},
	{"hash", []func(draw) step{
		func(d draw) step { return stepOf(d.hash().SetManyOp(d.fields())) },
		func(d draw) step { return stepOf(d.hash().SetIfAbsentOp(d.member(), d.n)) },
		func(d draw) step { return stepOf(d.hash().RemoveOp(d.members...)) },
		func(d draw) step { return stepOf(d.hash().GetAllOp()) },
	}},
	{"list", []func(draw) step{
		func(d draw) step { return stepOf(d.list().PushOp(bound.Front, d.members...)) },
		func(d draw) step { return stepOf(d.list().PushOp(bound.Back, d.members...)) },
		func(d draw) step { return stepOf(d.list().PopOp(bound.Front)) },
		func(d draw) step { return stepOf(d.list().RangeOp(0, d.n%2)) },
	}},
	{"set", []func(draw) step{
		func(d draw) step { return stepOf(d.set().AddOp(d.members...)) },
		func(d draw) step { return stepOf(d.set().RemoveOp(d.members...)) },
		func(d draw) step { return stepOf(d.set().ContainsOp(d.member())) },
	}},
	{"sorted", []func(draw) step{
		func(d draw) step { return stepOf(d.sorted().AddOp(d.member(), float64(d.n))) },
		func(d draw) step { return stepOf(d.sorted().AddManyOp(d.scored())) },
		func(d draw) step { return stepOf(d.sorted().AddIfAbsentOp(d.member(), float64(d.n))) },
		func(d draw) step { return stepOf(d.sorted().ChangeScoreOp(d.member(), float64(d.n))) },
		func(d draw) step { return stepOf(d.sorted().AddIfHigherOp(d.member(), float64(d.n))) },
		func(d draw) step { return stepOf(d.sorted().IncrByOp(d.member(), float64(d.n)/10)) },
		func(d draw) step { return stepOf(d.sorted().RemoveOp(d.members...)) },
		func(d draw) step { return stepOf(d.sorted().ScoreOp(d.member())) },
		func(d draw) step { return stepOf(d.sorted().RangeOp(0, -1)) },
	}},
	{"bits", []func(draw) step{
		func(d draw) step { return stepOf(d.bits().SetOp(d.n, len(d.members) == 1)) },
		func(d draw) step { return stepOf(d.bits().GetOp(d.n)) },
	}},
	{"hll", []func(draw) step{
		func(d draw) step { return stepOf(d.hll().AddOp(d.members...)) },
	}},
	{"any", []func(draw) step{
		func(d draw) step { return stepOf(d.value().DeleteOp()) },
		func(d draw) step { return stepOf(d.value().TTLOp()) },
	}},
}

var filtersAndPlaces = []family{
	{"filter", []func(draw) step{
		func(d draw) step { return stepOf(bloom.New[string](d.c, d.key, d.filter).AddOp(fmt.Sprint(d.n))) },
		func(d draw) step { return stepOf(bloom.New[string](d.c, d.key, d.filter).ContainsOp(fmt.Sprint(d.n))) },
	}},
	{"places", []func(draw) step{
		func(d draw) step {
			return stepOf(geo.New[string](d.c, d.key).AddOp(d.member(), geo.Point{Lon: float64(d.n)}))
		},
		func(d draw) step { return stepOf(geo.New[string](d.c, d.key).PositionOp(d.member())) },
	}},
}

var programMembers = numbered("m", 4)

// keysOf returns a family's keys: two that share a slot with those of all others, and one that
// lies anywhere. The family "any" has the keys to which the others stray.
func keysOf(family string) []string {
	switch family {
	case "any":
		return slices.Concat(keysOf("value"), keysOf("hash"), keysOf("set"))
	case "filter":
		return []string{"{k}filter0"}
	}
	return []string{"{k}" + family + "0", "{k}" + family + "1", family + "2"}
}

// repertoire is what a program draws from.
type repertoire struct {
	families []family
	rules    []expiry
	filter   bool // it needs one made
}

// plainRepertoire has every kind of expiry, each with a length that tells it from the others.
func plainRepertoire() repertoire {
	return repertoire{families: plainFamilies, rules: []expiry{
		{}, {}, {}, {renew: time.Hour}, {renew: time.Hour}, {renew: 2 * time.Hour}, {renew: redis.KeepTTL}, {ifNone: 3 * time.Hour},
		{deadline: time.Now().Add(4 * time.Hour)}, {deadline: time.Now().Add(-time.Hour)},
	}}
}

// fullRepertoire adds filters and places.
func fullRepertoire() repertoire {
	plain := plainRepertoire()
	return repertoire{
		families: slices.Concat(plain.families, filtersAndPlaces),
		rules:    plain.rules,
		filter:   true,
	}
}

const programLength = 250

func oneOf[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// program makes runs of like operations, so that they merge. A run keeps to one key or goes
// across keys, and now and then meets a key of another type.
func program(e *env, c *client.Client, r repertoire, seed uint64) (steps []step) {
	random := rand.New(rand.NewPCG(seed, 0))
	d := draw{c: c, filter: bloom.Config{Capacity: 12, ErrorRate: 1e-6, Fixed: true}}
	if e.Has(harness.NativeBloom) && seed%2 == 0 {
		d.filter.Backend = bloom.Native
	}
	if r.filter {
		must(bloom.New[string](c, "{k}filter0", d.filter).Create(ctx))
	}
	numbers := []int64{0, 7, 1<<53 - 3, math.MaxInt64 - 4, math.MinInt64 + 4}
	for len(steps) < programLength {
		f := oneOf(random, r.families)
		move := random.IntN(len(f.moves))
		keys := keysOf(f.name)
		if random.IntN(5) == 0 {
			keys = append(keys, oneOf(random, keysOf("any")), oneOf(random, keysOf("any")))
		}
		if random.IntN(2) == 0 {
			keys = []string{oneOf(random, keys)}
		}
		members := programMembers[:1+random.IntN(len(programMembers))]
		deltas := oneOf(random, [][]int64{{1, 2, 3}, {-1, -2, -3}, {-3, 0, 3}, {math.MaxInt64, 1}})
		d.rule = oneOf(random, r.rules)
		for range 1 + random.IntN(6) {
			if random.IntN(8) == 0 {
				d.rule = oneOf(random, r.rules)
			}
			d.key = oneOf(random, keys)
			d.n = random.Int64N(16)
			d.number = oneOf(random, numbers)
			d.delta = oneOf(random, deltas)
			d.members = nil
			for range oneOf(random, []int{1, 1, 2, 3}) {
				d.members = append(d.members, oneOf(random, members))
			}
			s := f.moves[move](d)
			s.name = fmt.Sprintf("step %d, %s move %d on %s", len(steps), f.name, move, d.key)
			steps = append(steps, s)
		}
	}
	return steps
}

// contents describes all that a program has left under c's prefix.
func contents(c *client.Client) (all []string) {
	for _, key := range slices.Sorted(slices.Values(must(scan.Collect(scan.Keys(ctx, c, scan.Options{}))))) {
		d := draw{c: c, key: key}
		all = append(all, key, describe(d.value().TTL(ctx)), describe(d.value().Get(ctx)), describe(d.hash().GetAll(ctx)),
			describe(d.list().Range(ctx, 0, -1)), describe(d.set().ContainsMany(ctx, programMembers)),
			describe(d.sorted().Range(ctx, 0, -1)), describe(d.hll().Count(ctx)),
			describe(bloom.New[string](c, key, small).ContainsMany(ctx, numbered("", 16))))
		if slices.Contains(keysOf("bits"), key) {
			all = append(all, describe(d.bits().Bytes(ctx)))
		}
	}
	return all
}
