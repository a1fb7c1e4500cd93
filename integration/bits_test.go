package integration

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/scan"
)

// stepping returns first, first+step and so on, up to last.
func stepping(first, last, step int64) (offsets []int64) {
	for offset := first; offset <= last; offset += step {
		offsets = append(offsets, offset)
	}
	return offsets
}

func date(year int, month time.Month, day int, zone *time.Location) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, zone)
}

func TestBitSetCases(t *testing.T) {
	conform(t, func(e *env) {
		b := bound.NewBitSet(e.c, "{b}b")
		for _, offset := range []int64{-1, 1 << 32} {
			e.fails(client.ErrInvalid)(b.Set(ctx, offset, true))
			assert.ErrorIs(e, b.SetMany(ctx, []int64{1, offset}, true), client.ErrInvalid)
			e.fails(client.ErrInvalid)(b.CountRange(ctx, 0, offset))
		}
		e.is(false)(b.Exists(ctx))

		e.ok(b.SetMany(ctx, []int64{0, 2, 4}, true))
		e.is([]bool{true, false, true, false, true})(b.GetMany(ctx, stepping(0, 4, 1)))
		e.is(3)(b.Count(ctx))
		e.is("\xa8")(e.rdb.Get(ctx, b.Key()).Result())
		e.is([]byte{0xa8})(b.Bytes(ctx))
		e.is(true)(b.Set(ctx, 0, false))
		e.ok(e.rdb.SetBit(ctx, b.Key(), 10, 1).Err())
		e.ok(b.SetSeq(ctx, slices.Values([]int64{20, 30}), true))
		e.is(true)(b.Get(ctx, 10))
		e.is(1)(b.CountRange(ctx, 18, 29))
		e.is(95)(b.CountComplement(ctx, 100))
		out := bound.NewBitSet(e.c, "{b}out")
		e.is(95)(out.StoreComplement(ctx, b, 100))
		e.is([]bool{true, false, true, false})(out.GetMany(ctx, []int64{0, 2, 99, 100}))
		e.is(false)(b.Get(ctx, bound.MaxOffset))

		likes := bound.NewBitSet(e.c, "likes")
		last := int64(500_000)
		if !e.Has(harness.BitmapStrings) { // there every bit is a command
			last = 5000
		}
		e.ok(likes.SetMany(ctx, stepping(3, last, 3), true))
		e.is(last / 3)(likes.Count(ctx))
	})
}

// bitModel is the plain form of a BitSet.
type bitModel []bool

func (m bitModel) ones() (offsets []int64) {
	for i, set := range m {
		if set {
			offsets = append(offsets, int64(i))
		}
	}
	return offsets
}

func (m bitModel) count() int { return len(m.ones()) }

func TestBitSetMatchesASlice(t *testing.T) {
	conform(t, func(e *env) {
		random := rand.New(rand.NewPCG(1, 2))
		for _, size := range []int64{50, 3000, 1_200_000} {
			b, model := bound.NewBitSet(e.c, "b"), make(bitModel, size)
			must(b.Delete(ctx))
			for range 25 {
				first := random.Int64N(size)
				last, value := first+random.Int64N(min(size-first, 1<<random.IntN(22))), random.IntN(3) > 0
				offsets := make([]int64, random.IntN(1<<random.IntN(11)))
				want := make([]bool, len(offsets))
				for i := range offsets {
					offsets[i] = first + random.Int64N(last-first+1)
					want[i] = model[offsets[i]]
				}
				e.is(want)(b.GetMany(ctx, offsets))
				e.is(model[first : last+1].count())(b.CountRange(ctx, first, last))
				if i := slices.Index(model[first:last+1], value); i < 0 {
					e.fails(client.ErrNotFound)(b.Find(ctx, first, last, value))
				} else {
					e.is(first + int64(i))(b.Find(ctx, first, last, value))
				}

				if random.IntN(3) == 0 && e.Has(harness.BitmapStrings) {
					e.ok(b.SetRange(ctx, first, last, value))
					offsets = stepping(first, last, 1)
				} else {
					e.ok(b.SetMany(ctx, offsets, value))
				}
				for _, offset := range offsets {
					model[offset] = value
				}
			}
			e.is(model.count())(b.Count(ctx))
			if e.Has(harness.BitmapStrings) {
				assert.True(e, slices.Equal(model.ones(), must(scan.Collect(b.Ones(ctx)))))
			}
		}
	})
}

func TestBitSetsCombine(t *testing.T) {
	conform(t, func(e *env) {
		random := rand.New(rand.NewPCG(3, 4))
		var (
			sets   []*bound.BitSet
			models []bitModel
		)
		for i, name := range numbered("{b}", 3) {
			model := make(bitModel, 300)
			for n := range 300 - 90*i {
				model[n] = random.IntN(2) == 0
			}
			sets, models = append(sets, bound.NewBitSet(e.c, name)), append(models, model)
			e.ok(sets[i].SetMany(ctx, model.ones(), true))
		}
		out := bound.NewBitSet(e.c, "{b}out").WithTTL(time.Hour)
		for logic, rule := range map[bound.Logic]func(a, b, c bool) bool{
			bound.And:  func(a, b, c bool) bool { return a && b && c },
			bound.Or:   func(a, b, c bool) bool { return a || b || c },
			bound.Xor:  func(a, b, c bool) bool { return a != b != c },
			bound.Diff: func(a, b, c bool) bool { return a && !b && !c },
		} {
			want := make(bitModel, 300)
			for n := range want {
				want[n] = rule(models[1][n], models[0][n], models[2][n])
			}
			e.is(want.count())(sets[1].CountWith(ctx, logic, sets[0], sets[2]))
			e.is(want.count())(out.Store(ctx, logic, sets[1], sets[0], sets[2]))
			e.is([]bool(want))(out.GetMany(ctx, stepping(0, 299, 1)))
			e.near(60*minute, minute)(out.TTL(ctx))
		}
		e.is(77 - models[0][:77].count())(sets[0].StoreComplement(ctx, sets[0], 77))

		e.ok(e.rdb.RPush(ctx, e.c.Key("{b}list"), 1).Err())
		e.fails(client.ErrWrongType)(out.StoreComplement(ctx, bound.NewBitSet(e.c, "{b}list"), 100))
		assert.Len(e, e.keys(), 5, "no temporary key is left")
	})
}

func TestBitSetLargeRangesAndBytes(t *testing.T) {
	conform(t, func(e *env) {
		b := bound.NewBitSet(e.c, "b")
		e.ok(b.SetBytes(ctx, []byte{0x80, 0x01}))
		e.is([]int64{0, 15})(scan.Collect(b.Ones(ctx)))
		e.ok(b.SetRange(ctx, 21, 5_000_003, true))
		e.is(2 + 5_000_003 - 20)(b.Count(ctx))
		e.ok(b.SetRange(ctx, 22, 1<<26, false))
		e.is([]int64{0, 15, 21})(scan.Collect(b.Ones(ctx)))
		e.is(5_000_003/8 + 1)(e.rdb.StrLen(ctx, b.Key()).Result())
	})
}

func TestDenseWritersKeepEachOthersBits(t *testing.T) {
	on(t, realRedis, func(e *env) {
		b := bound.NewBitSet(e.c, "b")
		var wg sync.WaitGroup
		for writer := range int64(8) {
			wg.Go(func() { assert.NoError(e, b.SetMany(ctx, stepping(writer, 159_999, 8), true)) })
		}
		wg.Wait()
		e.is(160_000)(b.Count(ctx))
	})
}

func TestBitField(t *testing.T) {
	conform(t, func(e *env) {
		e.needs(harness.BitField)
		field := func(mode bound.Overflow) *bound.BitField[int8] {
			return bound.NewBitField[int8](e.c, "f", bound.BitFieldOptions{Bits: 5, Overflow: mode})
		}
		f := field("")
		e.is(0)(f.Get(ctx, 6))
		e.fails(client.ErrInvalid)(f.Set(ctx, 6, 16))
		e.fails(client.ErrInvalid)(f.Set(ctx, 6, -17))
		e.is(0)(f.Set(ctx, 6, -16))
		e.is(-16)(f.Get(ctx, 6))
		e.is([]int64{-16})(e.rdb.BitField(ctx, f.Key(), "get", "i5", 6).Result())
		e.fails(client.ErrOverflow)(f.WithTTL(time.Hour).IncrBy(ctx, 6, -1))
		e.is(client.NoExpiry)(f.TTL(ctx))
		e.is(15)(field(bound.Wrap).IncrBy(ctx, 6, -1))
		e.is(-16)(field(bound.Saturate).IncrBy(ctx, 6, -100))

		wide := bound.NewBitField[uint64](e.c, "wide", bound.BitFieldOptions{})
		e.fails(client.ErrInvalid)(wide.Set(ctx, 3, 1<<63))
		e.is(0)(wide.Set(ctx, 3, 1<<63-1))
		e.is(uint64(1<<63 - 1))(wide.Get(ctx, 3))
		e.fails(client.ErrUnsupported)(wide.WithTTL(time.Hour).IncrBy(ctx, 3, -1))
	})
}

func TestDailySignIn(t *testing.T) {
	conform(t, func(e *env) {
		origin := date(2020, 1, 1, time.UTC)
		days := bound.NewCalendar(e.c, "sign", origin)
		for day := int64(0); day < 366; day += 3 {
			e.ok(e.rdb.SetBit(ctx, days.Key(), day, 1).Err())
		}
		e.is(122)(days.Count(ctx, origin.AddDate(-5, 0, 0), date(2020, 12, 31, time.UTC)))
		e.is(11)(days.Count(ctx, origin, date(2020, 1, 31, time.UTC)))
		e.is(false)(days.Has(ctx, date(2021, 1, 27, time.UTC)))
		e.is(false)(days.Has(ctx, origin.Add(-time.Second)))
		e.fails(client.ErrInvalid)(days.Mark(ctx, origin.Add(-time.Second)))
		e.fails(client.ErrInvalid)(days.Count(ctx, origin.AddDate(0, 0, 1), origin))
		e.is(false)(days.Mark(ctx, date(2020, 1, 2, time.UTC)))
		e.is(1)(e.rdb.GetBit(ctx, days.Key(), 1).Result())
	})
}

func TestCalendarMatchesAMapOfDates(t *testing.T) {
	conform(t, func(e *env) {
		random := rand.New(rand.NewPCG(5, 6))
		// São Paulo skipped the midnight of 2015-10-18, and Lord Howe shifts by half an hour.
		for _, name := range []string{"America/Sao_Paulo", "Australia/Lord_Howe"} {
			zone := must(time.LoadLocation(name))
			noon := func(day int) time.Time { return time.Date(2015, 10, 1+day, 12, 0, 0, 0, zone) }
			text := func(t time.Time) string { return t.In(zone).Format(time.DateOnly) }
			days, model := bound.NewCalendar(e.c, name, noon(0)), map[string]bool{}
			for i := range 200 {
				moment := noon(1 + random.IntN(170)).Add(time.Duration(random.IntN(26*60)-13*60) * time.Minute).UTC()
				if i == 199 {
					moment = noon(17)
				}
				mark, change := i%5 > 0, days.Unmark
				if mark {
					change = days.Mark
				}
				e.is(model[text(moment)])(change(ctx, moment))
				model[text(moment)] = mark
			}
			for range 10 {
				first := random.IntN(40) - 20
				last := first + random.IntN(200)
				var marked, listed []string
				longest, streak, before := 0, 0, 0
				for day := -30; day <= last; day++ {
					if before, streak = streak, streak+1; !model[text(noon(day))] {
						streak = 0
					} else if day >= first {
						marked, longest = append(marked, text(noon(day))), max(longest, min(streak, day-first+1))
					}
				}
				for _, start := range must(days.Days(ctx, noon(first), noon(last))) {
					listed = append(listed, text(start))
					assert.NotEqual(e, text(start), text(start.Add(-time.Second)))
				}
				assert.Equal(e, marked, listed)
				e.is(len(marked))(days.Count(ctx, noon(first), noon(last)))
				e.is(longest)(days.LongestStreak(ctx, noon(first), noon(last)))
				e.is(max(streak, before))(days.Streak(ctx, noon(last)))
				e.is(streak > 0)(days.Has(ctx, noon(last)))
			}
		}
	})
}
