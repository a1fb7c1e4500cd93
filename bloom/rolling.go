package bloom

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/binding"
	"github.com/rediskit/rediskit/internal/civil"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/internal/slot"
)

// Window says for how long a [Rolling] remembers.
type Window struct {
	// Period is the time that one filter covers, in whole seconds. A multiple of 24
	// hours means civil days, and 7 of them start on Monday. There is no default.
	Period time.Duration
	// Keep is the number of periods that count, the current one included, from 1 to
	// 400. There is no default.
	Keep int
	// Location is the time zone in which periods start. The default is UTC.
	Location *time.Location
	// Now is the clock. The default is time.Now.
	Now func() time.Time
}

const (
	maxKeep = 400
	day     = 24 * time.Hour
	// Periods are counted from Monday, 2001-01-01.
	firstDay = 11323
)

func (w Window) check() error {
	if w.Period < time.Second || w.Period%time.Second != 0 || w.Keep < 1 || w.Keep > maxKeep || w.Period > 100*365*day/time.Duration(w.Keep) {
		return engine.Invalid("Period is %v and Keep %d; they must be whole seconds and from 1 to %d, and at most 100 years together", w.Period, w.Keep, maxKeep)
	}
	return nil
}

// period returns the number of the period in which t falls.
func (w Window) period(t time.Time) int64 {
	zone := cmp.Or(w.Location, time.UTC)
	elapsed, length := t.Unix()-civil.Start(firstDay, zone).Unix(), int64(w.Period/time.Second)
	if w.Period%day == 0 {
		elapsed, length = civil.Day(t.In(zone))-firstDay, int64(w.Period/day)
	}
	if elapsed < 0 {
		elapsed -= length - 1
	}
	return elapsed / length
}

// start returns when a period starts.
func (w Window) start(period int64) time.Time {
	zone := cmp.Or(w.Location, time.UTC)
	if w.Period%day == 0 {
		return civil.Start(firstDay+period*int64(w.Period/day), zone)
	}
	return time.Unix(civil.Start(firstDay, zone).Unix()+period*int64(w.Period/time.Second), 0)
}

// Rolling answers whether an item was seen in the last few periods. It keeps a
// filter for each period, makes it at the first add, and lets it expire. A call for
// one item, or a page of up to 1000, takes one round trip, and a lookup creates
// nothing. A period that was evicted looks like one without adds.
//
// It is immutable and safe for concurrent use, and cheap enough to make for each
// user and request.
type Rolling[T any] struct {
	handle client.Handle
	coder  *handle.Coder[T]
	config Config
	window Window
}

// NewRolling binds a Rolling to the key name; its periods are keys that start with
// it. cfg.Capacity is that of one period, which grows as needed, so give the usual
// number of items and not the highest. cfg.ErrorRate holds for the whole window.
// cfg.Shards is not allowed.
func NewRolling[T any](c *client.Client, name string, cfg Config, w Window) *Rolling[T] {
	r := &Rolling[T]{config: cfg, window: w}
	r.handle, r.coder = handle.OfIdentities[T](c, name)
	handle.Of(&r.handle).SetFresh()
	return r
}

// Key returns the full name with which the keys of the periods start.
func (r *Rolling[T]) Key() string { return r.handle.Key() }

// Add adds item to the current period, and reports whether it is new in the whole window.
func (r *Rolling[T]) Add(ctx context.Context, item T) (bool, error) { return r.AddOp(item).Run(ctx) }

// AddOp is the Op of Add. It reads the clock when it is made.
func (r *Rolling[T]) AddOp(item T) client.Op[bool] { return r.single(rollingAdd, item) }

// Contains reports whether item may have been added in the window; false is certain.
func (r *Rolling[T]) Contains(ctx context.Context, item T) (bool, error) {
	return r.ContainsOp(item).Run(ctx)
}

// ContainsOp is the Op of Contains. It reads the clock when it is made.
func (r *Rolling[T]) ContainsOp(item T) client.Op[bool] { return r.single(rollingLookup, item) }

// AddMany is Add for any number of items; see [Filter.AddMany].
func (r *Rolling[T]) AddMany(ctx context.Context, items []T) ([]bool, error) {
	return r.many(ctx, rollingAdd, items)
}

// ContainsMany is Contains for any number of items, with a result for each in their order.
func (r *Rolling[T]) ContainsMany(ctx context.Context, items []T) ([]bool, error) {
	return r.many(ctx, rollingLookup, items)
}

var (
	rollingAdd    = &action{"bloom.Rolling.Add", true, engine.SameData, nil}
	rollingLookup = &action{"bloom.Rolling.Contains", false, engine.Read, mergeItems()}
)

func (r *Rolling[T]) single(a *action, item T) client.Op[bool] {
	draft, err := r.drafter(a)
	var data string
	if err == nil {
		data, err = r.coder.Encode(item)
	}
	if err != nil {
		return handle.Failed[bool](&r.handle, a.name, err)
	}
	return singleOp(&r.handle, a, draft(string(digestOf(data).appendTo(nil)), data))
}

func (r *Rolling[T]) many(ctx context.Context, a *action, items []T) ([]bool, error) {
	return handle.Call(ctx, &r.handle, a.name, func(ctx context.Context) ([]bool, error) {
		draft, err := r.drafter(a)
		if err != nil {
			return nil, err
		}
		return inPasses(a, r.coder, items, func(data []string, flags []bool) error {
			b := &batch{data: data, flags: flags}
			_, err := scripted(ctx, &r.handle, b, b.all(), min(max(512/r.window.Keep, 4), scriptItems), true, draft)
			return err
		})
	})
}

// drafter returns a function that calls rolling.lua for the window of this moment.
func (r *Rolling[T]) drafter(a *action) (func(digests any, items ...any) handle.Draft, error) {
	keys, ttl, err := r.keys()
	if err != nil {
		return nil, err
	}
	argv := []any{a.add}
	if a.add {
		cfg := r.config
		cfg.ErrorRate /= float64(r.window.Keep)
		blank, err := cfg.blank()
		if err != nil {
			return nil, err
		}
		blank.id = newID()
		argv = append(append(argv, binding.Millis(ttl)), cfg.spec(keys[1], blank)...)
	}
	return func(digests any, items ...any) handle.Draft {
		d := handle.Script(&r.handle, a.name, a.effect, rollingScript, slices.Concat(argv, []any{digests}, items)...)
		d.Others = keys[1:]
		return d
	}, nil
}

// keys returns the KEYS of rolling.lua, and for how long the current period counts.
func (r *Rolling[T]) keys() (keys []string, ttl time.Duration, err error) {
	if err := cmp.Or(r.config.check(), r.window.check(), handle.Of(&r.handle).Err()); err != nil {
		return nil, 0, err
	}
	if r.config.Shards > 1 {
		return nil, 0, engine.Invalid("Shards is %d, and a Rolling has none", r.config.Shards)
	}
	w, now := r.window, time.Now
	if w.Now != nil {
		now = w.Now
	}
	t := now()
	current := w.period(t)
	keys = append(make([]string, 0, w.Keep+2), r.Key())
	key := func(period int64) string { return slot.Helper(r.Key(), strconv.FormatInt(w.start(period).Unix(), 10)) }
	for age := range int64(w.Keep) {
		keys = append(keys, key(current-age))
	}
	// A process whose clock is ahead may be adding to the next period already.
	if w.start(current+1).Sub(t) <= min(time.Minute, w.Period/4) {
		keys = append(keys, key(current+1))
	}
	return keys, w.start(current + int64(w.Keep)).Sub(t), nil
}

// Delete removes all periods of the window, and reports whether there was any.
func (r *Rolling[T]) Delete(ctx context.Context) (bool, error) { return r.DeleteOp().Run(ctx) }

// DeleteOp is the Op of Delete.
func (r *Rolling[T]) DeleteOp() client.Op[bool] {
	const name = "bloom.Rolling.Delete"
	keys, _, err := r.keys()
	if err != nil {
		return handle.Failed[bool](&r.handle, name, err)
	}
	d := handle.Script(&r.handle, name, engine.SameData, forgetScript)
	d.Others = keys[1:]
	return handle.Op(d, reply.Bool)
}
