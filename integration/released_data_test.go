package integration

import (
	"encoding/hex"
	"encoding/json"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/redis/go-redis/v9"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/codec"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
)

// The files in testdata/released are what the code of releasedCommit stored, and must never be
// made again with newer code. A program wrote the items and values that the tests below expect,
// through that code's handles, to an empty Redis 8.8, and then listed every key. The lock was
// taken on miniredis with its clock at 2100-01-01, so that its fence and its waiter lie ahead
// of any real clock.

// releasedPrefix cannot vary, since the name of a helper key depends on its key's slot.
const releasedPrefix = "app:released:"

// storedKey is one key of a fixture. It has a Text, a Hex, a Hash or Scores.
type storedKey struct {
	Name   string
	TTL    string
	Text   string
	Hex    []string
	Hash   map[string]string
	Scores map[string]float64
}

// withReleased runs test on every target, with the keys of a fixture under e's prefix.
func withReleased(t *testing.T, fixture string, test func(e *env, keys []storedKey)) {
	var keys []storedKey
	data := must(os.ReadFile(filepath.Join("testdata", "released", fixture+".json")))
	everywhere(t, func(e *env) {
		e.ok(json.Unmarshal(data, &keys))
		e.c = client.New(e.rdb).WithPrefix(releasedPrefix)
		for _, key := range keys {
			restore(e, key)
		}
		test(e, keys)
	})
}

var periodSuffix = regexp.MustCompile(`:\d{10}:[a-z]{4}$`)

func restore(e *env, key storedKey) {
	rdb := e.rdb
	if ring, ok := rdb.(*redis.Ring); ok {
		// A script has stored each period on the shard of its Rolling's key.
		rdb = must(ring.GetShardClientForKey(periodSuffix.ReplaceAllString(key.Name, "")))
	}
	e.ok(rdb.Del(ctx, key.Name).Err())
	switch {
	case key.Hash != nil:
		e.ok(rdb.HSet(ctx, key.Name, key.Hash).Err())
	case key.Scores != nil:
		for member, score := range key.Scores {
			e.ok(rdb.ZAdd(ctx, key.Name, redis.Z{Member: member, Score: score}).Err())
		}
	default:
		e.ok(rdb.Set(ctx, key.Name, key.Text+string(must(hex.DecodeString(strings.Join(key.Hex, "")))), 0).Err())
	}
	if key.TTL != "" {
		// A lock's queue has seconds to live, which a busy machine could outlast.
		e.ok(rdb.Expire(ctx, key.Name, max(must(time.ParseDuration(key.TTL)), time.Hour)).Err())
	}
}

func TestReleasedFiltersOpenWhole(t *testing.T) {
	growing := bloom.Config{Capacity: 40, ErrorRate: 0.001}
	withReleased(t, "filters", func(e *env, _ []storedKey) {
		for name, stored := range map[string]struct {
			config          bloom.Config
			items, capacity int
			layers          int
		}{
			"plain":   {growing, 30, 40, 1},
			"built":   {growing, 30, 40, 1},
			"grown":   {growing, 200, 296, 2},
			"fixed":   {bloom.Config{Capacity: 40, ErrorRate: 0.001, Fixed: true}, 40, 40, 1},
			"sharded": {bloom.Config{Capacity: 90, ErrorRate: 0.001, Shards: 3}, 60, 186, 1},
		} {
			f, items := bloom.New[string](e.c, name, stored.config), numbered("item", stored.items)
			e.is(false)(f.Create(ctx))
			e.is(true)(f.Contains(ctx, items[0]))
			e.is(slices.Repeat([]bool{true}, len(items)))(f.ContainsMany(ctx, items))
			e.is(make([]bool, 20))(f.ContainsMany(ctx, numbered("absent", 20)))
			info, err := f.Info(ctx)
			e.is([]int{stored.items, stored.capacity, stored.layers})([]int{int(info.Items), int(info.Capacity), info.Layers}, err)

			if stored.config.Fixed {
				e.fails(bloom.ErrFull)(f.Add(ctx, "absent0"))
				continue
			}
			more := numbered("more", 200) // enough for a new layer
			e.ok(dropped(f.AddMany(ctx, more)))
			e.is(slices.Repeat([]bool{true}, len(items)+len(more)))(f.ContainsMany(ctx, append(items, more...)))
		}

		// Its Build had failed, and ten items were added after that.
		loading := bloom.New[string](e.c, "loading", growing)
		e.fails(bloom.ErrLoading)(loading.Contains(ctx, "item0"))
		info, err := loading.Info(ctx)
		e.is(true)(info.Loading, err)
		e.is(10)(info.Items, err)
		e.ok(loading.Build(ctx, rows("row")))
		e.is(true)(loading.Contains(ctx, "row"))
	})
}

var berlinZone = must(time.LoadLocation("Europe/Berlin"))

func berlinTime(clock string) time.Time {
	return must(time.ParseInLocation("2006-01-02 15:04", clock, berlinZone))
}

func TestReleasedRollingPeriodsAreFound(t *testing.T) {
	const day = 24 * time.Hour
	withReleased(t, "rolling", func(e *env, _ []storedKey) {
		// Each item is the time at which it was added. The clocks went forward on March 29.
		for name, stored := range map[string]struct {
			period time.Duration
			keep   int
			items  []string
		}{
			"days":   {day, 3, []string{"2026-03-28 23:30", "2026-03-29 12:00", "2026-03-30 00:30"}},
			"weeks":  {7 * day, 2, []string{"2026-07-05 23:30", "2026-07-06 00:30"}},
			"winter": {day / 2, 2, []string{"2026-01-10 11:30", "2026-01-10 12:30"}},
			"summer": {day / 2, 3, []string{"2026-07-01 10:00", "2026-07-01 12:30", "2026-07-01 13:30", "2026-07-02 00:30", "2026-07-02 02:00"}},
		} {
			now := berlinTime(stored.items[len(stored.items)-1])
			window := bloom.Window{Period: stored.period, Keep: stored.keep, Location: berlinZone, Now: func() time.Time { return now }}
			seen := bloom.NewRolling[string](e.c, name, bloom.Config{Capacity: 10, ErrorRate: 0.001}, window)
			e.is(slices.Repeat([]bool{true}, len(stored.items)))(seen.ContainsMany(ctx, stored.items))
			e.is(false)(seen.Contains(ctx, "absent"))
			e.is(false)(seen.Add(ctx, stored.items[0]))

			now = now.Add(time.Duration(stored.keep+1) * stored.period)
			e.is(make([]bool, len(stored.items)))(seen.ContainsMany(ctx, stored.items))
		}
	})
}

func TestReleasedCalendarsOpenWhole(t *testing.T) {
	withReleased(t, "calendars", func(e *env, _ []storedKey) {
		marked := func(name string, zone *time.Location) (dates []string, err error) {
			origin := date(2026, 1, 1, zone)
			days, err := bound.NewCalendar(e.c, name, origin).Days(ctx, origin, origin.AddDate(2, 0, 0))
			for _, day := range days {
				dates = append(dates, day.Format(time.DateOnly))
			}
			return dates, err
		}
		e.is([]string{"2026-01-01", "2026-03-28", "2026-03-29", "2026-03-30", "2026-10-25", "2026-12-31"})(marked("berlin", berlinZone))
		e.is([]string{"2026-01-01", "2026-03-29"})(marked("utc", time.UTC))
	})
}

type (
	storedGrade int
	storedLabel string
	storedShop  struct {
		Name string
		Tags []string `json:"tags"`
	}
	storedAccount struct {
		Name   string        `redis:"name"`
		Age    int           `redis:"age,omitempty"`
		Active bool          `redis:"active"`
		Rate   float64       `redis:"rate"`
		Joined time.Time     `redis:"joined"`
		Grace  time.Duration `redis:"grace"`
		Grade  storedGrade   `redis:"grade"`
		Nick   *string       `redis:"nick"`
		ID     uuid.UUID     `redis:"id,text"`
		Home   *url.URL      `redis:"home,binary"`
		Tags   []string      `redis:"tags,json"`
	}
)

var (
	storedID   = uuid.MustParse("6ba7b810-9dad-11d1-80b4-00c04fd430c8")
	storedURL  = must(url.Parse("https://example.com/a?b=c"))
	storedTime = must(time.Parse(time.RFC3339Nano, "2026-02-28T01:02:03.0000045+05:30"))
)

// opensAs checks that a stored value reads as want, and that want is still written as the
// same bytes, on which members of sets depend. It returns the value's key.
func opensAs[T any](e *env, name string, want T, codecs ...codec.Codec[T]) string {
	e.Helper()
	v := bound.NewValue[T](e.c, name)
	for _, cd := range codecs {
		v = v.WithCodec(cd)
	}
	stored, err := e.rdb.Get(ctx, v.Key()).Result()
	e.ok(err)
	e.is(want)(v.Get(ctx))
	e.ok(v.Set(ctx, want))
	e.is(stored)(e.rdb.Get(ctx, v.Key()).Result())
	return v.Key()
}

func TestReleasedValuesKeepTheirBytes(t *testing.T) {
	withReleased(t, "values", func(e *env, keys []storedKey) {
		opened := []string{
			opensAs(e, "string", "héllo"),
			opensAs(e, "empty", ""),
			opensAs(e, "bytes", []byte{0, 255}),
			opensAs(e, "int", int64(math.MinInt64)),
			opensAs(e, "uint", uint64(math.MaxUint64)),
			opensAs(e, "float", 1e-7),
			opensAs(e, "float32", float32(0.1)),
			opensAs(e, "true", true),
			opensAs(e, "false", false),
			opensAs(e, "time", storedTime),
			opensAs(e, "duration", 90*time.Minute),
			opensAs(e, "ip4", net.IP{10, 0, 0, 1}),
			opensAs(e, "ip16", net.ParseIP("10.0.0.1")),
			opensAs(e, "pointer", new(7)),
			opensAs(e, "named-int", storedGrade(3)),
			opensAs(e, "named-string", storedLabel("new")),
			opensAs(e, "binary-marshaler", storedURL),
			opensAs(e, "text-marshaler", slog.LevelWarn),
			opensAs(e, "json-struct", storedShop{"tea", []string{"a", "b"}}),
			opensAs(e, "json-map", map[string]int{"a": 1}),
			opensAs(e, "json-slice", []int{1, 2}),
			opensAs(e, "as-text", storedID, codec.Text[uuid.UUID]()),
			opensAs(e, "as-binary", storedID, codec.Binary[uuid.UUID]()),
			opensAs(e, "as-json", "quoted", codec.JSON[string]()),
			opensAs(e, "decimal", decimal.RequireFromString("12.34"), codec.Text[decimal.Decimal]()),
			opensAs(e, "address", netip.MustParseAddr("10.0.0.1"), codec.Binary[netip.Addr]()),
			opensAs(e, "joined", codec.Join("p1", "23")),
		}
		for _, key := range keys {
			assert.Contains(e, opened, key.Name)
		}
	})
}

func TestReleasedStructsKeepTheirFields(t *testing.T) {
	accounts := map[string]storedAccount{
		"full":   {"Ann", 41, true, 0.25, storedTime, time.Second, 3, new("annie"), storedID, storedURL, []string{"a", "b"}},
		"sparse": {Name: "Bo", Joined: storedTime},
	}
	withReleased(t, "structs", func(e *env, keys []storedKey) {
		assert.Len(e, keys, len(accounts))
		for _, key := range keys {
			name := strings.TrimPrefix(key.Name, releasedPrefix)
			s := bound.NewStruct[storedAccount](e.c, name)
			e.is(accounts[name])(s.Get(ctx))
			e.ok(s.Replace(ctx, accounts[name]))
			e.is(key.Hash)(e.rdb.HGetAll(ctx, key.Name).Result())
		}
	})
}

func TestAReleasedLockKeepsItsHolderWaiterAndFence(t *testing.T) {
	const storedFence int64 = 4102444800000001
	withReleased(t, "lock", func(e *env, _ []storedKey) {
		e.needs(harness.Locks)
		locks := e.locker(lock.Options{})
		state, err := locks.Inspect(ctx, "job")
		e.is(true)(state.Held, err)
		e.is(1)(state.Waiters, err)
		e.fails(lock.ErrNotAcquired)(locks.TryLock(ctx, "job"))

		// The holder's lease runs out, and it is the waiter's turn.
		e.is(1)(e.rdb.Del(ctx, e.c.Key("job")).Result())
		e.fails(lock.ErrNotAcquired)(locks.TryLock(ctx, "job"))

		e.is(1)(e.rdb.Del(ctx, e.c.Key("job:lock-queue:aheg")).Result())
		lease, err := locks.TryLock(ctx, "job")
		e.ok(err)
		assert.Greater(e, lease.Fence(), storedFence)
		e.ok(lease.Unlock(ctx))
	})
}
