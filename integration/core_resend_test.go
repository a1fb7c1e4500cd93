package integration

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/pipeline"
)

// overwrite is an idempotent write, which a late second run would let undo a newer one.
type overwrite struct {
	op   func(c *client.Client, text string) client.Op[struct{}]
	read func(c *client.Client) (string, error)
}

type oneText struct {
	Text string `redis:"text"`
}

func readText(c *client.Client) (string, error) { return bound.NewValue[string](c, "k").Get(ctx) }

func readTextField(c *client.Client) (string, error) {
	return bound.NewHash[string](c, "k").Get(ctx, "text")
}

var overwrites = map[string]overwrite{
	"Value.Set": {func(c *client.Client, text string) client.Op[struct{}] {
		return bound.NewValue[string](c, "k").SetOp(text)
	}, readText},
	"BitSet.SetBytes": {func(c *client.Client, text string) client.Op[struct{}] {
		return bound.NewBitSet(c, "k").SetBytesOp([]byte(text))
	}, readText},
	"Hash.Set with a TTL": {func(c *client.Client, text string) client.Op[struct{}] {
		return bound.NewHash[string](c, "k").WithTTL(time.Hour).SetOp("text", text)
	}, readTextField},
	"Struct.Replace": {func(c *client.Client, text string) client.Op[struct{}] {
		return bound.NewStruct[oneText](c, "k").ReplaceOp(oneText{text})
	}, readTextField},
}

// awaitSignal waits until signal is closed.
func awaitSignal(e *env, signal <-chan struct{}) {
	e.Helper()
	select {
	case <-signal:
	case <-time.After(30 * time.Second):
		e.Fatal("the awaited request did not come")
	}
}

func TestAutoSendsNothingForACallerThatHasLeft(t *testing.T) {
	slow(t)
	t.Parallel()
	const backoff = 400 * time.Millisecond
	e, _ := onOwnRedis(t, redis.UniversalOptions{MinRetryBackoff: backoff, MaxRetryBackoff: backoff})
	for name, write := range overwrites {
		subtest(e, name, func(e *env) {
			c, proxy := e.proxied()
			must(write.op(c, "first").Run(ctx)) // This loads any script.
			auto := pipeline.Auto(c)

			// While this call is under way, the next one goes in a shared trip.
			busy := proxy.Arm(harness.Stall, "busy")
			var callers sync.WaitGroup
			callers.Go(func() { e.is(false)(bound.NewValue[int](auto, "busy").Exists(ctx)) })
			awaitSignal(e, busy.Sprung)
			trap := proxy.Arm(harness.CutAfter, "older")
			leaving, leave := context.WithCancel(ctx)
			defer leave()
			left := make(chan struct{})
			go func() {
				defer close(left)
				_, _ = write.op(auto, "older").Run(leaving)
			}()
			awaitSignal(e, trap.Done)
			leave()
			awaitSignal(e, left)
			busy.Release()
			callers.Wait()

			must(write.op(auto, "newer").Run(ctx))
			time.Sleep(2 * backoff) // A retry would come within this time.
			e.is("newer")(write.read(e.c))
		})
	}
}

func TestAWriteThatTimedOutIsNotReportedAsDone(t *testing.T) {
	slow(t)
	t.Parallel()
	e, s := onOwnRedis(t, redis.UniversalOptions{})
	impatient := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, ReadTimeout: time.Second})
	var trials sync.WaitGroup
	for name, write := range overwrites {
		must(write.op(e.c.WithPrefix(name), "first").Run(ctx)) // This loads any script.
		for _, way := range sendingWays {
			c, proxy := impatient.proxied()
			c = c.WithPrefix(name + string(way))
			trials.Go(func() {
				trap := proxy.Arm(harness.Stall, "delayed")
				defer trap.Release()
				_, err := sendOp(way, c, write.op(c, "delayed"))
				assert.ErrorIs(t, err, client.ErrUnknownOutcome, "%s %s", name, way)
				_, err = write.read(client.New(e.rdb).WithPrefix(c.Key("")))
				assert.ErrorIs(t, err, client.ErrNotFound, "%s %s was sent again", name, way)
			})
		}
	}
	trials.Wait()
}

// closeIdleConnections fills c's pool with n connections, and has the server close them.
func closeIdleConnections(e *env, c *client.Client, n int) {
	var ids []int64
	var borrow func(tx *redis.Tx) error
	borrow = func(tx *redis.Tx) error {
		ids = append(ids, must(tx.ClientID(ctx).Result()))
		if len(ids) == n {
			return nil
		}
		return c.Redis().Watch(ctx, borrow)
	}
	e.ok(c.Redis().Watch(ctx, borrow))
	for _, id := range ids {
		e.is(1)(e.rdb.ClientKillByFilter(ctx, "id", fmt.Sprint(id)).Result())
	}
	e.ok(e.rdb.Ping(ctx).Err()) // By now the server has closed the sockets.
}

func TestIdleTLSConnectionsThatTheServerClosed(t *testing.T) {
	slow(t)
	on(t, []string{"tls"}, func(e *env) {
		failures := func(e *env, c *client.Client) (failed int) {
			closeIdleConnections(e, c, 3)
			counter := bound.NewValue[int](c, "counter")
			for range 5 {
				if dropped(counter.IncrBy(ctx, 1)) != nil {
					failed++
				}
			}
			e.is(5 - failed)(counter.Get(ctx))
			return failed
		}
		subtest(e, "Open", func(e *env) {
			c := must(client.Open(ctx, e.URL))
			defer c.Close()
			assert.Zero(e, failures(e, c.WithPrefix(e.c.Key(""))))
		})
		subtest(e, "New", func(e *env) {
			assert.LessOrEqual(e, failures(e, client.New(e.dial(nil)).WithPrefix(e.c.Key(""))), 1)
		})
	})
}
