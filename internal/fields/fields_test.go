package fields_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/fields"
)

type (
	Base struct {
		ID int `redis:"id"`
	}
	Twin struct {
		Serial int `redis:"id"`
	}
	Untyped struct {
		Anything any `redis:"id"`
	}
	audit struct {
		By string `redis:"by,omitempty"`
	}
	Middle struct{ *Base }
	Node   struct {
		*Node
		Name string `redis:"name"`
	}
	order struct {
		*Middle
		*audit
		Total int `redis:"total"`
	}
)

// stores checks that v is stored as the given names and values, and read back.
func stores[T any](t *testing.T, v T, want ...any) {
	t.Helper()
	pairs, _, err := fields.For[T]().Encode(v)
	require.NoError(t, err)
	require.Equal(t, want, pairs)
	stored := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		stored[pairs[i].(string)] = pairs[i+1].(string)
	}
	back, err := fields.For[T]().Decode(stored)
	require.NoError(t, err)
	assert.Equal(t, v, back)
}

func TestEmbeddedFieldsAreStoredAndRead(t *testing.T) {
	stores(t, struct{ Base }{Base{1}}, "id", "1")
	stores(t, struct{ audit }{audit{"ann"}}, "by", "ann")
	stores(t, order{&Middle{&Base{1}}, &audit{"ann"}, 2}, "id", "1", "by", "ann", "total", "2")
	stores(t, order{Total: 2}, "total", "2")
	stores(t, Node{Name: "a"}, "name", "a")
}

func TestOnlyAnEmbeddedStructWithoutANameIsFlattened(t *testing.T) {
	type mixed struct {
		Base `redis:"base"`
		Twin `redis:"-"`
		time.Duration
		Named Base
	}
	stores(t, mixed{Base: Base{1}}, "base", `{"ID":1}`)
}

func TestTheLeastDeepFieldHidesTheOthers(t *testing.T) {
	type outer struct {
		Base
		Untyped
		Own string `redis:"id"`
	}
	stores(t, outer{Own: "a"}, "id", "a")
	type uneven struct {
		Middle
		Twin
	}
	stores(t, uneven{Twin: Twin{2}}, "id", "2")
	type renamed struct {
		Base
		ID int `redis:"own_id"`
	}
	stores(t, renamed{Base{1}, 2}, "id", "1", "own_id", "2")
}

func TestTypesThatWouldLoseDataAreRefused(t *testing.T) {
	type tied struct {
		Base
		*Twin
	}
	type private struct {
		audit `redis:"audit"`
	}
	for want, err := range map[string]error{
		"Base.ID and Twin.Serial":   fields.For[tied]().Err(),
		"Untyped.Anything":          fields.For[struct{ Untyped }]().Err(),
		"not exported":              fields.For[private]().Err(),
		"no field with a redis tag": fields.For[struct{ time.Time }]().Err(),
		"not a struct":              fields.For[*Base]().Err(),
	} {
		assert.ErrorIs(t, err, client.ErrInvalid, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestEncodeNamesWhatItLeavesOut(t *testing.T) {
	v := order{audit: &audit{}, Total: 2}
	for _, test := range []struct {
		only           []string
		pairs, omitted []any
	}{
		{nil, []any{"total", "2"}, []any{"id", "by"}},
		{[]string{"by"}, []any{"by", ""}, nil},
		{[]string{"id"}, []any{}, []any{"id"}},
	} {
		pairs, omitted, err := fields.For[order]().Encode(v, test.only...)
		require.NoError(t, err)
		assert.Equal(t, test.pairs, pairs)
		assert.Equal(t, test.omitted, omitted)
	}
	_, _, err := fields.For[order]().Encode(v, "unknown")
	assert.ErrorIs(t, err, client.ErrInvalid)
}

func TestDecodeGivesNoPartOfAValue(t *testing.T) {
	_, err := fields.For[order]().Decode(nil)
	assert.ErrorIs(t, err, client.ErrNotFound)

	v, err := fields.For[order]().Decode(map[string]string{"id": "1", "total": "many"})
	var bad *client.DecodeError
	require.ErrorAs(t, err, &bad)
	assert.Equal(t, "total", bad.Field)
	assert.Equal(t, "many", bad.Data)
	assert.Zero(t, v)
}
