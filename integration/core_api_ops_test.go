package integration

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
)

// effectOnly is an Op of any result type.
type effectOnly interface {
	Exec(ctx context.Context) error
}

func TestExecResendsWhatIsHarmlessTwice(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	for _, write := range []struct {
		name string
		want error
		op   func(h *everyHandle) effectOnly
	}{
		{"Handle.Delete", nil, func(h *everyHandle) effectOnly { return h.value.DeleteOp() }},
		{"Handle.Persist", nil, func(h *everyHandle) effectOnly { return h.value.PersistOp() }},
		{"Handle.ExpireAt", nil, func(h *everyHandle) effectOnly { return h.value.ExpireAtOp(time.Now().Add(time.Hour)) }},
		{"Set.Add", nil, func(h *everyHandle) effectOnly { return h.set.AddOp(2) }},
		{"Set.Remove", nil, func(h *everyHandle) effectOnly { return h.set.RemoveOp(1) }},
		{"Hash.Remove", nil, func(h *everyHandle) effectOnly { return h.hash.RemoveOp("f") }},
		{"SortedSet.Add", nil, func(h *everyHandle) effectOnly { return h.sorted.AddOp(2, 2) }},
		{"SortedSet.Remove", nil, func(h *everyHandle) effectOnly { return h.sorted.RemoveOp(1) }},
		{"BitSet.Set", nil, func(h *everyHandle) effectOnly { return h.bits.SetOp(9, true) }},
		{"bloom.Add", nil, func(h *everyHandle) effectOnly { return h.filter.AddOp(2) }},

		{"Value.IncrBy", client.ErrUnknownOutcome, func(h *everyHandle) effectOnly { return h.value.IncrByOp(1) }},
		{"Hash.IncrBy", client.ErrUnknownOutcome, func(h *everyHandle) effectOnly { return h.hash.IncrByOp("f", 1) }},
		{"SortedSet.IncrBy", client.ErrUnknownOutcome, func(h *everyHandle) effectOnly { return h.sorted.IncrByOp(1, 1) }},
		{"SortedSet.PopMin", client.ErrUnknownOutcome, func(h *everyHandle) effectOnly { return h.sorted.PopMinOp(1) }},
		{"Set.Pop", client.ErrUnknownOutcome, func(h *everyHandle) effectOnly { return h.set.PopOp() }},
		{"List.Push", client.ErrUnknownOutcome, func(h *everyHandle) effectOnly { return h.list.PushOp(bound.Back, 2) }},
		{"List.Pop", client.ErrUnknownOutcome, func(h *everyHandle) effectOnly { return h.list.PopOp(bound.Back) }},
	} {
		for _, rule := range []expiry{{}, {renew: time.Hour}} {
			subtest(e, fmt.Sprint(write.name, " with a TTL of ", rule.renew), func(e *env) {
				call := handleCall{name: write.name}
				uncut := seedFor(e, e.c, call)
				e.ok(write.op(bindEvery(uncut, rule)).Exec(ctx))

				c, proxy := e.proxied()
				c = seedFor(e, c, call)
				cut(e, proxy, mainKey, func() { assert.ErrorIs(e, write.op(bindEvery(c, rule)).Exec(ctx), write.want) })
				assert.Equal(e, storedState(e, uncut, call), storedState(e, c, call))
			})
		}
	}

	// The result of a second run would be wrong, so an Op that has one is not resent.
	c, proxy := e.proxied()
	remove := bound.NewValue[int](c, "v").DeleteOp()
	e.ok(remove.Exec(ctx))
	cut(e, proxy, c.Key("v"), func() { e.fails(client.ErrUnknownOutcome)(remove.Run(ctx)) })
}

func TestAnErrorHasItsKeyInAField(t *testing.T) {
	t.Parallel()
	for _, failure := range privateFailures(t) {
		var failed *client.Error
		require.ErrorAs(t, failure.err, &failed, failure.about)
		assert.Equal(t, failure.key, failed.Key, failure.about)
		assert.NotEmpty(t, failed.Op, failure.about)
		assert.Error(t, failed.Err, failure.about)
		assert.Regexp(t, "^rediskit: "+regexp.QuoteMeta(failed.Op)+": .", failure.err.Error(), failure.about)
	}

	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	h := bound.NewHash[int](e.c, "h")
	e.ok(e.rdb.HSet(ctx, h.Key(), "field", "text").Err())
	_, err := h.Get(ctx, "field")
	var failed *client.Error
	require.ErrorAs(t, err, &failed)
	assert.Equal(t, "Hash.Get", failed.Op)
	var undecodable *client.DecodeError
	require.ErrorAs(t, failed.Err, &undecodable)
	assert.Equal(t, "field", undecodable.Field)
	assert.Equal(t, "text", undecodable.Data)

	e.ok(e.c.Close())
	for _, call := range slices.Concat(expiringCalls, otherCalls) {
		require.ErrorAs(t, dropped(call.run(bindEvery(e.c, expiry{}))), &failed, call.name)
		assert.ErrorIs(t, failed.Err, client.ErrClosed, call.name)
		assert.Contains(t, []string{e.c.Key(mainKey), e.c.Key(otherKey)}, failed.Key, call.name)
	}
}

func TestCommandMakesAnOpOfATypedCall(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	c, proxy := e.proxied()
	increment := client.Command(c, func(r redis.Cmdable) *redis.IntCmd { return r.Incr(ctx, "n") })
	missing := client.Command(c, func(r redis.Cmdable) *redis.StringCmd { return r.Get(ctx, "none") })
	e.is(0)(e.rdb.Exists(ctx, "n").Result()) // Making an Op sends nothing.
	for i, way := range sendingWays {
		e.is(i + 1)(must(sendOp(way, c, increment)).Result())
		e.fails(redis.Nil)(sendOp(way, c, missing))
	}
	cut(e, proxy, "incr", func() { e.fails(client.ErrUnknownOutcome)(increment.Run(ctx)) })
	e.is(len(sendingWays) + 1)(e.rdb.Get(ctx, "n").Int())
}

func TestRangesOfScores(t *testing.T) {
	conform(t, func(e *env) {
		board := bound.NewSortedSet[string](e.c, "board")
		all := []bound.Scored[string]{{Member: "a", Score: -200}, {Member: "b"}, {Member: "c", Score: 100}, {Member: "d", Score: 1e300}}
		e.is(4)(board.AddMany(ctx, all))
		e.is(all[2:])(board.RangeByScore(ctx, bound.AtLeast(100), bound.Page{}))
		e.is(all[:3])(board.RangeByScore(ctx, bound.AtMost(100), bound.Page{}))
		e.is(all[1:3])(board.RangeByScore(ctx, bound.Between(0, 100), bound.Page{}))
		e.is(all[3:])(board.RangeByScore(ctx, bound.AtLeast(0), bound.Page{Reverse: true, Limit: 1}))
		e.is(1)(board.CountByScore(ctx, bound.Between(0, 0)))
		e.is(1)(board.RemoveByScore(ctx, bound.AtMost(-100)))
		e.fails(client.ErrInvalid)(board.CountByScore(ctx, bound.AtLeast(math.NaN())))
	})
}

func TestGoDocShowsTheMembersOfTheCoreTypes(t *testing.T) {
	t.Parallel()
	for _, symbol := range []string{"Op.Run", "Op.Exec", "Handle.Delete", "Event.Kind", "DecodeError.Data"} {
		t.Run(symbol, func(t *testing.T) {
			_, member, _ := strings.Cut(symbol, ".")
			assert.Contains(t, goDoc(t, "./client", symbol), member)
		})
	}
}
