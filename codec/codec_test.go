package codec_test

import (
	"math"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"uuid"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/codec"
)

type (
	level  int8
	colour int
	blob   []byte
	point  struct{ X, Y int }
	opaque struct{ x int }
)

func (c colour) MarshalText() ([]byte, error) { return []byte(strings.Repeat("r", int(c))), nil }

func (c *colour) UnmarshalText(text []byte) error {
	*c = colour(len(text))
	return nil
}

// stores pins the stored bytes of v, which every later release must read.
func stores[T any](t *testing.T, v T, want string) {
	t.Helper()
	c, err := codec.ForValue[T]()
	require.NoError(t, err)
	data, err := c.Encode(v)
	require.NoError(t, err)
	assert.Equal(t, want, data)
	back, err := c.Decode(want)
	require.NoError(t, err)
	assert.Equal(t, v, back)
}

func TestTheTypePicksTheBytes(t *testing.T) {
	stores(t, "a\xff", "a\xff")
	stores(t, -7, "-7")
	stores(t, true, "1")
	stores(t, float32(0.1), "0.10000000149011612")
	stores(t, 1e21, "1000000000000000000000")
	stores(t, time.Second, "1000000000")
	stores(t, time.Date(2020, 1, 2, 3, 4, 5, 600, time.UTC), "2020-01-02T03:04:05.0000006Z")
	stores(t, net.IP{10, 0, 0, 1}, "\x0a\x00\x00\x01")
	stores(t, uuid.Max(), "ffffffff-ffff-ffff-ffff-ffffffffffff")
	stores(t, level(3), "3")
	stores(t, new(level(3)), "3")
	stores(t, blob("ab"), "ab")
	stores(t, colour(2), "rr")
	stores(t, big.NewInt(1<<40), "1099511627776")
	stores(t, url.URL{Scheme: "a", Host: "b"}, "a://b")
	stores(t, point{1, 2}, `{"X":1,"Y":2}`)
	stores(t, []string{"a"}, `["a"]`)
	stores(t, map[string]struct{}{"a": {}}, `{"a":{}}`)
	stores(t, []netip.Addr{netip.IPv6Loopback()}, `["::1"]`)
	stores(t, struct{ point }{point{1, 2}}, `{"X":1,"Y":2}`)
}

func failure[T any](_ T, err error) error { return err }

func TestTypesThatWouldLoseDataAreRefused(t *testing.T) {
	assert.ErrorContains(t, failure(codec.ForValue[netip.Addr]()), "codec.Text or codec.Binary")
	assert.ErrorIs(t, failure(codec.ForValue[*netip.Addr]()), client.ErrInvalid)
	assert.ErrorIs(t, failure(codec.ForValue[opaque]()), client.ErrInvalid, "%v", opaque{x: 1})
	assert.ErrorIs(t, failure(codec.ForValue[[]*opaque]()), client.ErrInvalid)
	assert.ErrorIs(t, failure(codec.ForValue[struct{ sync.Mutex }]()), client.ErrInvalid)
	assert.ErrorIs(t, failure(codec.ForValue[any]()), client.ErrInvalid)
	assert.ErrorIs(t, failure(codec.ForIdentity[point]()), client.ErrInvalid)
	assert.NoError(t, failure(codec.ForIdentity[colour]()))

	pointers, err := codec.ForValue[*int]()
	require.NoError(t, err)
	assert.Error(t, failure(pointers.Encode(nil)))
	levels, err := codec.ForValue[level]()
	require.NoError(t, err)
	assert.Error(t, failure(levels.Decode("128")))
	flags, err := codec.ForValue[bool]()
	require.NoError(t, err)
	assert.Error(t, failure(flags.Decode("yes")))
}

func TestAnOffsetWithSecondsKeepsItsInstant(t *testing.T) {
	times, err := codec.ForValue[time.Time]()
	require.NoError(t, err)
	data, err := times.Encode(time.Date(1900, 1, 1, 0, 19, 32, 0, time.FixedZone("", 19*60+32)))
	require.NoError(t, err)
	assert.Equal(t, "1900-01-01T00:00:00Z", data)
}

func TestJoinTellsAllPartsApart(t *testing.T) {
	joined := map[string]bool{}
	all := [][]string{{}, {""}, {"", ""}, {"0:,"}, {"a", "b"}, {"ab"}, {"a,1:b"}, {"1:a,1:b,"}}
	for _, parts := range all {
		joined[codec.Join(parts...)] = true
	}
	assert.Len(t, joined, len(all))
}

func encoded[T any](t *testing.T, c codec.Codec[T], v T) string {
	t.Helper()
	data, err := c.Encode(v)
	require.NoError(t, err)
	return data
}

func decoded[T any](t *testing.T, c codec.Codec[T], data string) T {
	t.Helper()
	v, err := c.Decode(data)
	require.NoError(t, err)
	return v
}

func TestTimesAndAddressesNeedACodecAsIdentities(t *testing.T) {
	assert.ErrorContains(t, failure(codec.ForIdentity[time.Time]()), "codec.UTC")
	assert.ErrorContains(t, failure(codec.ForIdentity[net.IP]()), "codec.Text")
	assert.ErrorIs(t, failure(codec.ForIdentity[*time.Time]()), client.ErrInvalid)
	assert.ErrorIs(t, failure(codec.ForIdentity[**net.IP]()), client.ErrInvalid)

	morning := time.Date(2026, 5, 1, 8, 0, 0, 0, time.FixedZone("", 2*60*60))
	assert.Equal(t, "2026-05-01T06:00:00Z", encoded(t, codec.UTC[time.Time](), morning))
	assert.Equal(t, "2026-05-01T06:00:00Z", encoded(t, codec.UTC[*time.Time](), &morning))
	assert.Equal(t, morning.UTC(), decoded(t, codec.UTC[time.Time](), "2026-05-01T06:00:00Z"))
	assert.Equal(t, "2026-05-01T08:00:00+02:00", encoded(t, codec.AsValue[time.Time](), morning))

	for _, ip := range []net.IP{{10, 0, 0, 1}, net.IPv4(10, 0, 0, 1)} {
		assert.Equal(t, "10.0.0.1", encoded(t, codec.Text[net.IP](), ip))
		assert.Equal(t, string(ip), encoded(t, codec.AsValue[*net.IP](), &ip))
	}
	assert.ErrorIs(t, failure(codec.AsValue[opaque]().Encode(opaque{})), client.ErrInvalid)
}

func TestFloatsKeepTheirBytesAsIdentities(t *testing.T) {
	floats, err := codec.ForIdentity[float64]()
	require.NoError(t, err)
	assert.Equal(t, "-0", encoded(t, floats, math.Copysign(0, -1)))
	assert.Equal(t, "NaN", encoded(t, floats, math.NaN()))
}

func TestJSONStoresANilPointerAsNull(t *testing.T) {
	points := codec.JSON[*point]()
	assert.Equal(t, "null", encoded(t, points, nil))
	assert.Nil(t, decoded(t, points, "null"))
	assert.Nil(t, decoded(t, points, " null\n"))
	assert.Equal(t, `{"X":0,"Y":0}`, encoded(t, points, &point{}))
	assert.Equal(t, &point{}, decoded(t, points, "{}"))
	assert.Equal(t, new("null"), decoded(t, codec.JSON[*string](), `"null"`))

	assert.Error(t, failure(codec.AsValue[*point]().Encode(nil)))
	assert.Error(t, failure(codec.Text[*colour]().Encode(nil)))
}

// readsAFloatForm checks that T's default codec reads 42.0, and refuses 42.5.
func readsAFloatForm[T any](t *testing.T, want T) {
	t.Helper()
	c, err := codec.ForValue[T]()
	require.NoError(t, err)
	assert.Equal(t, want, decoded(t, c, "42.0"))
	assert.ErrorIs(t, failure(c.Decode("42.5")), strconv.ErrSyntax)
}

func TestEveryKindOfIntegerReadsAFloatForm(t *testing.T) {
	readsAFloatForm(t, 42)
	readsAFloatForm(t, int64(42))
	readsAFloatForm(t, int32(42))
	readsAFloatForm(t, level(42))
	readsAFloatForm(t, uint8(42))
	readsAFloatForm(t, uint64(42))
	readsAFloatForm(t, new(int16(42)))
}

func TestAnErrorDoesNotQuoteTheStoredValue(t *testing.T) {
	for _, err := range []error{
		failure(codec.AsValue[int]().Decode("secret")),
		failure(codec.AsValue[uint]().Decode("secret")),
		failure(codec.AsValue[float64]().Decode("secret")),
		failure(codec.AsValue[bool]().Decode("secret")),
		failure(codec.AsValue[time.Time]().Decode("secret")),
	} {
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "secret")
	}
}
