package integration

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
)

func inSnapshot(s *bloom.Snapshot[string], items []string) []bool {
	found := make([]bool, len(items))
	for i, item := range items {
		found[i] = must(s.Contains(item))
	}
	return found
}

func TestASnapshotGivesTheFiltersOwnAnswers(t *testing.T) {
	everywhere(t, func(e *env) {
		for name, shards := range map[string]int{"whole": 0, "sharded": 3} {
			f := bloom.New[string](e.c, name, bloom.Config{Capacity: 150, ErrorRate: 0.2, Backend: bloom.Bitmap, Shards: shards})
			items := numbered("i", 3000)
			must(f.Create(ctx))
			must(f.AddMany(ctx, items[:600]))
			require.Greater(e, must(f.Info(ctx)).Layers, 1)
			want := must(f.ContainsMany(ctx, items))
			require.Contains(e, want[600:], true, "false positives are compared too")

			began := time.Now()
			taken := must(f.Snapshot(ctx))
			assert.WithinRange(e, taken.Taken(), began, time.Now())
			must(f.Delete(ctx))
			assert.Equal(e, want, inSnapshot(taken, items))

			var file bytes.Buffer
			must(taken.WriteTo(&file))
			read := must(bloom.ReadSnapshot[string](&file))
			assert.Equal(e, want, inSnapshot(read, items))
			assert.True(e, read.Taken().Equal(taken.Taken()))
		}
	})
}

func TestOnlyAReadyBitmapHasASnapshot(t *testing.T) {
	everywhere(t, func(e *env) {
		f := bloom.New[string](e.c, "f", small)
		e.fails(bloom.ErrNoFilter)(f.Snapshot(ctx))
		e.fails(client.ErrInvalid)(bloom.New[string](e.c, "f", bloom.Config{}).Snapshot(ctx))
		e.ok(f.Build(ctx, func(func(string, error) bool) { e.fails(bloom.ErrLoading)(f.Snapshot(ctx)) }))
		e.ok(e.rdb.Append(ctx, f.Key(), "x").Err())
		e.fails(bloom.ErrFormat)(f.Snapshot(ctx))
		e.ok(e.rdb.Set(ctx, f.Key(), "text", 0).Err())
		e.fails(client.ErrWrongType)(f.Snapshot(ctx))
		must(f.Delete(ctx))
		e.ok(e.rdb.HSet(ctx, f.Key(), "a", "b").Err())
		e.fails(client.ErrWrongType)(f.Snapshot(ctx))

		inShards := small
		inShards.Shards = 2
		sharded := bloom.New[string](e.c, "s", inShards)
		must(sharded.Create(ctx))
		e.fails(client.ErrInvalid)(bloom.New[string](e.c, "s", small).Snapshot(ctx))
		e.is(1)(e.rdb.Del(ctx, sharded.Key()+":1/2").Result())
		e.fails(bloom.ErrNoFilter)(sharded.Snapshot(ctx))

		if e.Has(harness.NativeBloom) {
			native := bloom.New[string](e.c, "n", roomy)
			must(native.Create(ctx))
			_, err := native.Snapshot(ctx)
			assert.ErrorIs(e, err, client.ErrUnsupported)
			assert.ErrorContains(e, err, "Backend: Bitmap")
		}
	})
}

// severalTrips is a filter of over 2 MB, so that its snapshot takes several round trips.
var severalTrips = bloom.Config{Capacity: 600_000, ErrorRate: 1e-6, Backend: bloom.Bitmap}

// snapshotDuring takes a snapshot of the filter "f", and runs each event before the round
// trip of its number. Trip 1 reads the header.
func snapshotDuring(e *env, cfg bloom.Config, events map[int]func()) (*bloom.Snapshot[string], error) {
	rdb := e.dial(nil)
	f := bloom.New[string](client.New(rdb).WithPrefix(e.c.Key("")), "f", cfg)
	must(f.Snapshot(ctx)) // now the server has the script
	trip := 0
	rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
		if name := cmds[0].Name(); name == "eval" || name == "evalsha" {
			trip++
			if event := events[trip]; event != nil {
				event()
			}
		}
		return send()
	}))
	return f.Snapshot(ctx)
}

func TestASnapshotOfAChangingFilterIsWholeOrFails(t *testing.T) {
	on(t, []string{"redis", "cluster"}, func(e *env) {
		items := numbered("i", 1000)
		f := bloom.New[string](e.c, "f", small)
		e.ok(f.Build(ctx, rows(items...)))
		s, err := snapshotDuring(e, small, map[int]func(){2: func() { must(f.AddMany(ctx, numbered("later", 3000))) }})
		e.ok(err)
		require.Greater(e, must(f.Info(ctx)).Layers, 1)
		assert.NotContains(e, inSnapshot(s, items), false)

		f = bloom.New[string](e.c, "f", severalTrips)
		e.ok(f.Build(ctx, rows(items...)))
		original := must(e.rdb.Get(ctx, f.Key()).Result())
		restore := func() { e.ok(e.rdb.Set(ctx, f.Key(), original, 0).Err()) }
		rebuild := func() { e.ok(f.Build(ctx, rows(numbered("other", 2000)...))) }
		for name, events := range map[string]map[int]func(){
			"rebuilt":                {3: rebuild},
			"rebuilt, and then back": {2: rebuild, 3: restore},
			"deleted":                {3: func() { must(f.Delete(ctx)) }},
			"put back":               {1: func() { must(f.Add(ctx, "lost")) }, 3: restore},
		} {
			restore()
			_, err := snapshotDuring(e, severalTrips, events)
			assert.ErrorIs(e, err, bloom.ErrNoFilter, name)
		}
	})
}

// The server comes back with an older state of the same filter, and new adds bring its
// count of items past the old one. That is also what a lagging replica looks like.
func TestASnapshotFailsWhenTheServerGoesBackInTime(t *testing.T) {
	for _, user := range []string{"default", "without-info"} {
		t.Run(user, func(t *testing.T) {
			s := ownServer(t, harness.Redis8, "--user", "without-info", "on", ">secret", "~*", "+@all", "-info")
			o := at(s.Addr)
			if user != "default" {
				o.Username, o.Password = user, "secret"
			}
			e := onServer(t, o)
			f := bloom.New[string](e.c, "f", severalTrips)
			must(f.Create(ctx))
			e.ok(s.Do("save"))
			must(f.AddMany(ctx, numbered("lost", 100)))
			e.fails(bloom.ErrNoFilter)(snapshotDuring(e, severalTrips, map[int]func(){3: func() {
				s.Kill()
				e.ok(s.Restart())
				must(bloom.New[string](client.New(e.dial(nil)).WithPrefix(e.c.Key("")), "f", severalTrips).AddMany(ctx, numbered("new", 200)))
			}}))
			assert.NotContains(t, inSnapshot(must(f.Snapshot(ctx)), numbered("new", 200)), false)
		})
	}
}

func TestASnapshotIsReadInBoundedCommandsAndSurvivesACut(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		c, proxy := e.proxied()
		f, items := bloom.New[string](c, "f", severalTrips), numbered("i", 5000)
		e.ok(f.Build(ctx, rows(items...)))
		var sizes []int
		c.Redis().AddHook(around(func(cmds []redis.Cmder, send func() error) error {
			err := send()
			for _, cmd := range cmds {
				sizes = append(sizes, len(cmd.String()))
			}
			return err
		}))
		trap := proxy.Arm(harness.CutAfter, "262400") // the offset of the second stretch
		assert.NotContains(e, inSnapshot(must(f.Snapshot(ctx)), items), false)
		<-trap.Sprung
		assert.InDelta(e, 256<<10, slices.Max(sizes), 4096, "the longest command, with its reply")
	})
}
