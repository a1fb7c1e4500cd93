// Package integration is the conformance suite: one set of tests for every server,
// topology and way of calling. REDISKIT_ALL=1 adds the targets and the faults of
// `make test-all`, and REDISKIT_TARGETS picks targets by name.
package integration

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/scan"
)

var (
	ctx        = context.Background()
	fleet      harness.Fleet
	everything = os.Getenv("REDISKIT_ALL") != ""
	serial     atomic.Int64
)

func TestMain(m *testing.M) {
	logging.Disable()
	if role := os.Getenv(roleVariable); role != "" {
		playRole(strings.Fields(role))
	}
	if err := harness.CheckNames(targetNames()); err != nil {
		fmt.Println("REDISKIT_TARGETS:", err)
		os.Exit(1)
	}
	code := m.Run()
	if err := fleet.Close(); err != nil {
		fmt.Println(err)
		code = 1
	}
	os.Exit(code)
}

// env is one test on one target, under a prefix of its own.
type env struct {
	*testing.T
	*harness.Target
	rdb redis.UniversalClient // for hand-written calls
	c   *client.Client

	keysEdited bool // by a hook of the test
}

// Name settles which of the two embedded names testify prints.
func (e *env) Name() string { return e.T.Name() }

func targetNames() []string {
	if names := os.Getenv("REDISKIT_TARGETS"); names != "" {
		return strings.Split(names, ",")
	}
	return harness.Names(everything)
}

func newEnv(t *testing.T, target *harness.Target) *env {
	e := &env{T: t, Target: target}
	e.rdb = e.dial(nil)
	e.c = client.New(e.rdb).WithPrefix(fmt.Sprintf("app:%d:", serial.Add(1)))
	return e
}

func (e *env) dial(proxy *harness.Proxy) redis.UniversalClient {
	rdb := e.Dial(proxy)
	e.Cleanup(func() { _ = rdb.Close() })
	return rdb
}

// editKeys adds a hook that edits keys.
func (e *env) editKeys(hook redis.Hook) {
	e.keysEdited = true
	e.rdb.AddHook(hook)
}

// proxied returns a client with e's prefix, behind a fault proxy of its own.
func (e *env) proxied() (*client.Client, *harness.Proxy) {
	proxy := new(harness.Proxy)
	e.Cleanup(proxy.Close)
	return client.New(e.dial(proxy)).WithPrefix(e.c.Key("")), proxy
}

// on runs test on those of the named targets that this run has. It fails for a name that
// no target has, and skips t if test ran nowhere. What cannot be had is listed at the end.
func on(t *testing.T, names []string, test func(e *env)) {
	t.Helper()
	require.NoError(t, harness.CheckNames(names))
	chosen := slices.DeleteFunc(targetNames(), func(name string) bool { return !slices.Contains(names, name) })
	var ran atomic.Int64
	for _, target := range fleet.Start(chosen) {
		t.Run(target.Name, func(t *testing.T) {
			ran.Add(1)
			defer func() {
				if t.Skipped() {
					ran.Add(-1)
				}
			}()
			e := newEnv(t, target)
			test(e)
			// A client that takes one of its own commands for a hook's edit stops merging for good.
			if !e.keysEdited && target.Name != "hooked" {
				assert.False(t, (*engine.Client)(e.c).Conn().EditsKeys(), "no hook edits keys here")
			}
			if strings.HasPrefix(target.Name, "miniredis") { // each of its commands goes over all keys
				e.ok(e.rdb.FlushAll(ctx).Err())
			}
		})
	}
	if ran.Load() == 0 {
		t.Skipf("it ran on none of %v", names)
	}
}

// everywhere runs test on every target.
func everywhere(t *testing.T, test func(e *env)) { on(t, targetNames(), test) }

// realRedis names the targets for tests of timing and faults.
var realRedis = []string{"redis", "container", "redis6.2", "cluster", "sentinel"}

// conform runs test on every target, once with direct calls and once with each of
// them sent in the middle of a batch.
func conform(t *testing.T, test func(e *env)) {
	everywhere(t, func(e *env) {
		ran := false
		for _, mode := range []string{"direct", "batched"} {
			e.Run(mode, func(t *testing.T) {
				defer func() { ran = ran || !t.Skipped() }()
				e := newEnv(t, e.Target)
				if mode == "batched" {
					e.c = batched(e.c)
				}
				test(e)
			})
		}
		if !ran {
			e.Skip("it ran in neither mode")
		}
	})
}

// needs skips the test if the target is declared to lack c.
func (e *env) needs(c harness.Capability) {
	if !e.Has(c) {
		e.Skipf("%s lacks %s", e.Target.Name, c)
	}
}

// ownServer starts a server that the test may flush, configure or kill.
func ownServer(t *testing.T, p harness.Program, args ...string) *harness.Server {
	s, err := harness.Start(p, args...)
	available(t, err)
	t.Cleanup(s.Stop)
	return s
}

func available(t *testing.T, err error) {
	if errors.Is(err, harness.ErrUnavailable) && !harness.InCI() {
		t.Skip(err)
	}
	require.NoError(t, err)
}

// onServer returns an env for a server of the test's own.
func onServer(t *testing.T, o redis.UniversalOptions) *env {
	return newEnv(t, &harness.Target{Name: "own", Dial: func(proxy *harness.Proxy) redis.UniversalClient {
		o := o
		if proxy != nil {
			o.Dialer = proxy.Dial
		}
		return redis.NewUniversalClient(&o)
	}})
}

func at(addrs ...string) redis.UniversalOptions { return redis.UniversalOptions{Addrs: addrs} }

// is checks a call's result: e.is(want)(handle.Get(ctx)). Numbers of any type are
// compared by their exact value.
func (e *env) is(want any) func(got any, err error) {
	return func(got any, err error) {
		e.Helper()
		if assert.NoError(e, err) && !sameValue(want, got) {
			assert.Equal(e, want, got)
		}
	}
}

// sameValue reports whether want and got are equal, apart from the names of their types.
func sameValue(want, got any) bool {
	a, b := exactNumber(want), exactNumber(got)
	if a != nil && b != nil {
		return a.Cmp(b) == 0
	}
	return reflect.ValueOf(want).Kind() == reflect.ValueOf(got).Kind() && assert.ObjectsAreEqualValues(want, got)
}

// exactNumber returns the value of a number, or nil for NaN and for anything else.
func exactNumber(number any) *big.Float {
	switch v := reflect.ValueOf(number); {
	case v.CanInt():
		return new(big.Float).SetInt64(v.Int())
	case v.CanUint():
		return new(big.Float).SetUint64(v.Uint())
	case v.CanFloat() && !math.IsNaN(v.Float()):
		return big.NewFloat(v.Float())
	}
	return nil
}

// has is like is, for a slice in any order.
func (e *env) has(want ...any) func(got any, err error) {
	return func(got any, err error) {
		e.Helper()
		if assert.NoError(e, err) {
			assert.ElementsMatch(e, want, got)
		}
	}
}

// near is like is, for a number within a tolerance.
func (e *env) near(want, tolerance float64) func(got any, err error) {
	return func(got any, err error) {
		e.Helper()
		if assert.NoError(e, err) {
			assert.InDelta(e, want, reflect.ValueOf(got).Convert(reflect.TypeFor[float64]()).Float(), tolerance)
		}
	}
}

// fails checks a call's error: e.fails(client.ErrNotFound)(handle.Get(ctx)).
func (e *env) fails(want error) func(any, error) {
	return func(_ any, err error) {
		e.Helper()
		assert.ErrorIs(e, err, want)
	}
}

// undecodable checks that err names the key and field whose bytes do not decode.
func (e *env) undecodable(err error, key, field string) {
	e.Helper()
	var (
		failure *client.Error
		cause   *client.DecodeError
	)
	require.ErrorAs(e, err, &failure)
	require.ErrorAs(e, err, &cause)
	assert.Equal(e, key, failure.Key)
	assert.Equal(e, field, cause.Field)
}

func (e *env) ok(err error) {
	e.Helper()
	require.NoError(e, err)
}

// must returns a result that has to be free of error.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// keys returns the names under e's prefix.
func (e *env) keys() []string {
	e.Helper()
	names, err := scan.Collect(scan.Keys(ctx, e.c, scan.Options{}))
	e.ok(err)
	return names
}

// numbered returns prefix0, prefix1 and so on.
func numbered(prefix string, n int) []string {
	items := make([]string, n)
	for i := range items {
		items[i] = prefix + strconv.Itoa(i)
	}
	return items
}

// traffic is a go-redis hook that counts what a client sends.
type traffic struct{ trips, commands atomic.Int64 }

func watch(c *client.Client) *traffic {
	t := new(traffic)
	c.Redis().AddHook(around(func(cmds []redis.Cmder, send func() error) error {
		if name := cmds[0].Name(); name != "hello" && name != "client" {
			t.trips.Add(1)
			t.commands.Add(int64(len(cmds)))
		}
		return send()
	}))
	return t
}

// around is a go-redis hook that wraps every round trip.
type around func(cmds []redis.Cmder, send func() error) error

func (around) DialHook(next redis.DialHook) redis.DialHook { return next }

func (h around) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return h([]redis.Cmder{cmd}, func() error { return next(ctx, cmd) })
	}
}

func (h around) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return h(cmds, func() error { return next(ctx, cmds) })
	}
}
