package integration

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/codec"
)

var mayMorning = time.Date(2026, 5, 1, 8, 0, 0, 0, time.FixedZone("CEST", 2*60*60))

func TestEmbeddedStructsAreStoredAndRead(t *testing.T) {
	type Record struct {
		ID      int64     `redis:"id"`
		Created time.Time `redis:"created"`
	}
	type owner struct {
		Email string `redis:"email"`
	}
	type shop struct {
		Record
		*owner
		Name string `redis:"name"`
	}
	conform(t, func(e *env) {
		full := shop{Record{7, mayMorning.UTC()}, &owner{"ann@example.com"}, "corner"}
		ours := bound.NewStruct[shop](e.c, "ours")
		e.ok(ours.Set(ctx, full))
		e.is(full)(ours.Get(ctx))

		// go-redis skips embedded structs, so this hash is also what dbe02a0 stored.
		theirs := bound.NewStruct[shop](e.c, "theirs")
		e.ok(e.rdb.HSet(ctx, theirs.Key(), full).Err())
		e.is(shop{Name: "corner"})(theirs.Get(ctx))

		// Given each embedded struct, go-redis writes and reads the same bytes.
		e.ok(e.rdb.HSet(ctx, theirs.Key(), full.Record).Err())
		e.ok(e.rdb.HSet(ctx, theirs.Key(), full.owner).Err())
		stored := e.rdb.HGetAll(ctx, ours.Key())
		e.is(stored.Val())(e.rdb.HGetAll(ctx, theirs.Key()).Result())
		var record Record
		e.ok(stored.Scan(&record))
		assert.Equal(e, full.Record, record)

		full.owner = nil
		e.ok(ours.Replace(ctx, full))
		e.is(full)(ours.Get(ctx))
	})
}

func TestTimesAndAddressesAreRefusedAsIdentities(t *testing.T) {
	conform(t, func(e *env) {
		ip := net.IPv4(10, 0, 0, 1)
		_, err := bloom.New[net.IP](e.c, "filter", bloom.Config{Capacity: 100, ErrorRate: 0.001}).Add(ctx, ip)
		assert.ErrorIs(e, err, client.ErrInvalid)
		assert.ErrorContains(e, err, "codec.Text")
		_, err = bound.NewSet[time.Time](e.c, "set").Add(ctx, mayMorning)
		assert.ErrorIs(e, err, client.ErrInvalid)
		assert.ErrorContains(e, err, "codec.UTC")
		assert.ErrorIs(e, bound.NewHLL[*net.IP](e.c, "hll").Add(ctx, &ip), client.ErrInvalid)
		assert.Empty(e, e.keys())
	})
}

func TestWholeNumbersAndTimesOfOtherClientsAreRead(t *testing.T) {
	type row struct {
		Count *uint16   `redis:"count"`
		At    time.Time `redis:"at"`
	}
	conform(t, func(e *env) {
		var bad *client.DecodeError
		number := bound.NewValue[int64](e.c, "number")
		e.ok(e.rdb.Set(ctx, number.Key(), "9007199254740993.0", 0).Err())
		e.is(int64(1<<53 + 1))(number.Get(ctx))
		e.ok(e.rdb.Set(ctx, number.Key(), "42.5", 0).Err())
		_, err := number.Get(ctx)
		assert.ErrorAs(e, err, &bad)

		hash := bound.NewStruct[row](e.c, "row")
		for _, at := range []string{"2026-05-01 08:00:00+02:00", "2026-05-01T06:00:00+0000", mayMorning.String()} {
			e.ok(e.rdb.HSet(ctx, hash.Key(), "count", "42.0", "at", at).Err())
			got, err := hash.Get(ctx)
			e.ok(err)
			assert.Equal(e, new(uint16(42)), got.Count)
			assert.WithinDuration(e, mayMorning, got.At, 0, at)
		}
		e.ok(e.rdb.HSet(ctx, hash.Key(), "at", "2026-05-01 08:00:00").Err())
		_, err = hash.Get(ctx)
		assert.ErrorAs(e, err, &bad)
	})
}

func TestANilPointerIsStoredOnlyThroughJSON(t *testing.T) {
	type shop struct{ Name string }
	conform(t, func(e *env) {
		plain := bound.NewValue[*shop](e.c, "shop")
		assert.ErrorIs(e, plain.Set(ctx, nil), client.ErrInvalid)
		nullable := plain.WithCodec(codec.JSON[*shop]())
		e.ok(nullable.Set(ctx, nil))
		e.is("null")(e.rdb.Get(ctx, nullable.Key()).Result())
		e.is((*shop)(nil))(nullable.Get(ctx))
	})
}

func TestExplicitCodecsSettleWhichIdentitiesAreTheSame(t *testing.T) {
	conform(t, func(e *env) {
		ip := net.IPv4(10, 0, 0, 1)
		filter := bloom.New[net.IP](e.c, "filter", bloom.Config{Capacity: 100, ErrorRate: 0.001}).WithCodec(codec.Text[net.IP]())
		e.is(true)(filter.Create(ctx))
		e.is(true)(filter.Add(ctx, ip))
		e.is(true)(filter.Contains(ctx, ip.To4()))

		instants := bound.NewSet[time.Time](e.c, "instants").WithCodec(codec.UTC[time.Time]())
		e.is(1)(instants.Add(ctx, mayMorning, mayMorning.UTC()))

		times := bound.NewSet[time.Time](e.c, "times").WithCodec(codec.AsValue[time.Time]())
		e.ok(e.rdb.SAdd(ctx, times.Key(), mayMorning).Err())
		e.is(true)(times.Contains(ctx, mayMorning))

		addresses := bound.NewSet[net.IP](e.c, "addresses").WithCodec(codec.AsValue[net.IP]())
		e.ok(e.rdb.SAdd(ctx, addresses.Key(), ip).Err())
		e.is(true)(addresses.Contains(ctx, ip))
	})
}
