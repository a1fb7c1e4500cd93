package bound

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/civil"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// Calendar is a bit for each civil day in a time zone, as for daily sign-ins. A
// time stands for the day on which it falls in that zone. Days before the origin
// are never marked.
type Calendar struct {
	client.Handle
	zone   *time.Location
	origin int64 // as a civil day number
	unset  bool  // the origin was the zero time
}

// NewCalendar binds a Calendar to the key name. The date of origin is bit 0, and
// its Location is the time zone. Neither is stored, so every user of the key must
// give the same ones.
func NewCalendar(c *client.Client, name string, origin time.Time) *Calendar {
	return &Calendar{handle.New(c, name), origin.Location(), civil.Day(origin), origin.IsZero()}
}

// day returns the offset of t's day, which is negative before the origin.
func (c *Calendar) day(t time.Time) int64 { return civil.Day(t.In(c.zone)) - c.origin }

// span returns the offsets of first's and last's days, without those before the
// origin. If none is left, from is above to.
func (c *Calendar) span(first, last time.Time) (from, to int64, err error) {
	from, to = c.day(first), c.day(last)
	switch {
	case c.unset:
		err = engine.Invalid("the origin is the zero time")
	case from > to:
		err = engine.Invalid("the first day is after the last")
	}
	return max(from, 0), to, err
}

// Mark marks the day of t (SETBIT). already is true if the day had been marked before, so
// a reward for the first sign-in of a day is due when it is false. A day before the origin
// is ErrInvalid.
func (c *Calendar) Mark(ctx context.Context, t time.Time) (already bool, err error) {
	return c.MarkOp(t).Run(ctx)
}

// MarkOp is the Op of Mark.
func (c *Calendar) MarkOp(t time.Time) client.Op[bool] { return c.set("Calendar.Mark", t, true) }

// Unmark clears the day of t, and reports whether it had been marked before.
func (c *Calendar) Unmark(ctx context.Context, t time.Time) (wasMarked bool, err error) {
	return c.UnmarkOp(t).Run(ctx)
}

// UnmarkOp is the Op of Unmark.
func (c *Calendar) UnmarkOp(t time.Time) client.Op[bool] { return c.set("Calendar.Unmark", t, false) }

func (c *Calendar) set(name string, t time.Time, value bool) client.Op[bool] {
	_, day, err := c.span(t, t)
	if err == nil && day < 0 {
		err = engine.Invalid("the day is before the origin, %s", civil.Start(c.origin, c.zone).Format(time.DateOnly))
	}
	if err != nil {
		return handle.Failed[bool](&c.Handle, name, err)
	}
	return handle.Op(setBit(&c.Handle, name, engine.SameData, day, value), reply.Bool)
}

// Has reports whether the day of t is marked (GETBIT).
func (c *Calendar) Has(ctx context.Context, t time.Time) (bool, error) { return c.HasOp(t).Run(ctx) }

// HasOp is the Op of Has.
func (c *Calendar) HasOp(t time.Time) client.Op[bool] {
	return between(c, "Calendar.Has", t, t, func(name string, day, _ int64) client.Op[bool] { return getBit(&c.Handle, name, day) })
}

// Count returns the number of marked days from first to last.
func (c *Calendar) Count(ctx context.Context, first, last time.Time) (int64, error) {
	return c.CountOp(first, last).Run(ctx)
}

// CountOp is the Op of Count.
func (c *Calendar) CountOp(first, last time.Time) client.Op[int64] {
	return folding(c, "Calendar.Count", first, last, countMarked)
}

func countMarked(data string, from, to int64) (n int64) {
	for range marked(data, from, to) {
		n++
	}
	return n
}

// Days returns the start of each marked day from first to last, in order.
func (c *Calendar) Days(ctx context.Context, first, last time.Time) ([]time.Time, error) {
	return c.DaysOp(first, last).Run(ctx)
}

// DaysOp is the Op of Days.
func (c *Calendar) DaysOp(first, last time.Time) client.Op[[]time.Time] {
	return folding(c, "Calendar.Days", first, last, func(data string, from, to int64) (days []time.Time) {
		days = slices.Grow(days, int(countMarked(data, from, to)))
		for day := range marked(data, from, to) {
			days = append(days, civil.Start(c.origin+day, c.zone))
		}
		return days
	})
}

// marked iterates over the offsets of the set bits of data, from one offset to another.
func marked(data string, from, to int64) iter.Seq[int64] {
	skipped := min(from/8, int64(len(data)))
	return func(yield func(int64) bool) {
		for day := range ones(data[skipped:]) {
			day += 8 * skipped
			if day > to || day >= from && !yield(day) {
				return
			}
		}
	}
}

// Streak returns the number of marked days in a row up to the day of now. That
// day is not over yet: if it is not marked, the streak ends on the day before.
func (c *Calendar) Streak(ctx context.Context, now time.Time) (int64, error) {
	return c.StreakOp(now).Run(ctx)
}

// StreakOp is the Op of Streak.
func (c *Calendar) StreakOp(now time.Time) client.Op[int64] {
	return folding(c, "Calendar.Streak", now, now, func(data string, _, today int64) (streak int64) {
		for day := today - int64(bit(!bitAt(data, today))); bitAt(data, day); day-- {
			streak++
		}
		return streak
	})
}

// LongestStreak returns the most marked days in a row from first to last.
func (c *Calendar) LongestStreak(ctx context.Context, first, last time.Time) (int64, error) {
	return c.LongestStreakOp(first, last).Run(ctx)
}

// LongestStreakOp is the Op of LongestStreak.
func (c *Calendar) LongestStreakOp(first, last time.Time) client.Op[int64] {
	return folding(c, "Calendar.LongestStreak", first, last, func(data string, from, to int64) (longest int64) {
		var streak int64
		for day := from; day <= min(to, 8*int64(len(data))); day++ {
			streak++
			if !bitAt(data, day) {
				streak = 0
			}
			longest = max(longest, streak)
		}
		return longest
	})
}

// between makes the Op of a question about the days from first to last.
func between[T any](c *Calendar, name string, first, last time.Time, op func(name string, from, to int64) client.Op[T]) client.Op[T] {
	from, to, err := c.span(first, last)
	switch {
	case err != nil:
		return handle.Failed[T](&c.Handle, name, err)
	case from > to:
		return handle.Nothing[T](&c.Handle, name)
	}
	return op(name, from, to)
}

// folding answers such a question from the whole string, which is 46 bytes a year.
func folding[T any](c *Calendar, name string, first, last time.Time, fold func(data string, from, to int64) T) client.Op[T] {
	return between(c, name, first, last, func(name string, from, to int64) client.Op[T] {
		return handle.Op(handle.Read(&c.Handle, name, "get"), func(r any) (T, error) {
			data, err := reply.Text(r)
			return fold(data, from, to), err
		})
	})
}
