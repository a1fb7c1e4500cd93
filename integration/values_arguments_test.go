package integration

import (
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/geo"
)

func TestARangeThatWasLeftHalfEmptyNamesItsFix(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	refused := func(fix string) func(any, error) {
		return func(_ any, err error) {
			t.Helper()
			assert.ErrorIs(t, err, client.ErrInvalid)
			assert.ErrorContains(t, err, fix)
		}
	}

	board := bound.NewSortedSet[int](e.c, "board")
	must(board.Add(ctx, 1, 150))
	refused("AtLeast")(board.RangeByScore(ctx, bound.Scores{First: 100}, bound.Page{}))
	refused("AtLeast")(board.RangeByScore(ctx, bound.Scores{First: 100}, bound.Page{Reverse: true}))
	refused("AtLeast")(board.CountByScore(ctx, bound.Scores{First: 100}))
	refused("AtLeast")(board.RemoveByScore(ctx, bound.Scores{First: 100}))
	refused("AtMost")(board.CountByScore(ctx, bound.Scores{Last: -100}))
	e.is(1)(board.CountByScore(ctx, bound.Scores{First: 150, Last: 150}))

	places := geo.New[int](e.c, "places")
	copied := geo.New[int](e.c, "copied")
	e.ok(places.Add(ctx, 1, somePoint))
	e.ok(copied.Add(ctx, 2, somePoint))
	for _, shapeless := range []geo.Query{{}, {Limit: 10}} {
		refused("Radius")(places.Search(ctx, somePoint, shapeless))
		refused("Radius")(places.SearchAround(ctx, 1, shapeless))
		refused("Radius")(copied.StoreSearch(ctx, places, somePoint, shapeless))
		refused("Radius")(copied.StoreSearchAround(ctx, places, 1, shapeless))
	}
	assert.NoError(t, dropped(copied.Position(ctx, 2)), "a refused search has replaced its destination")
}

func TestTheResultOfMarkIsCalledAlready(t *testing.T) {
	t.Parallel()
	signature, comment, _ := strings.Cut(goDoc(t, "./bound", "Calendar.Mark"), " error)")
	assert.Contains(t, signature, "(already bool,")
	assert.Contains(t, comment, "already")
	// These also give the state before the call, and not whether it succeeded.
	for _, symbol := range []string{"Calendar.Unmark", "BitSet.Set"} {
		assert.Regexp(t, `\) \(\w+ bool, \w+ error\)`, goDoc(t, "./bound", symbol))
	}

	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	days := bindEvery(e.c, expiry{}).days
	e.is(false)(days.Mark(ctx, someDay))
	e.is(true)(days.Mark(ctx, someDay))
}
