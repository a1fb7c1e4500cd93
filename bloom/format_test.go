package bloom

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/client/clienttest"
)

// testdata/v1.bloom has format version 1: item0 to item59 in a filter of capacity 20 and
// rate 0.001, which has grown once. Every later release must open it. Never rewrite it.
func fixture(t testing.TB) string {
	data, err := os.ReadFile("testdata/v1.bloom")
	require.NoError(t, err)
	return string(data)
}

func TestVersionOneStillOpens(t *testing.T) {
	c, _ := clienttest.New(t)
	ctx := t.Context()
	require.NoError(t, c.Redis().Set(ctx, "f", fixture(t), 0).Err())
	f := New[string](c, "f", Config{Capacity: 20, ErrorRate: 0.001})
	items, want := make([]string, 400), make([]bool, 400)
	for i := range items {
		items[i], want[i] = "item"+strconv.Itoa(i), i < 60
	}
	// These sizes take the three ways to look up: in Lua, by blocks and by windows.
	for i, item := range items[:80] {
		found, err := f.Contains(ctx, item)
		require.NoError(t, err)
		assert.Equal(t, want[i], found, item)
	}
	for _, n := range []int{80, 400} {
		found, err := f.ContainsMany(ctx, items[:n])
		require.NoError(t, err)
		assert.Equal(t, want[:n], found)
	}
	added, err := f.AddMany(ctx, items[59:61])
	require.NoError(t, err)
	assert.Equal(t, []bool{false, true}, added)
	info, err := f.Info(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 61, info.Items)
	assert.Equal(t, 2, info.Layers)
}

// The same vectors stand in docs/formats.md.
func TestVectors(t *testing.T) {
	l := layer{blocks: 1009, blockSize: 64, probes: 4}
	for item, want := range map[string]string{"": "99aa06d3014798d86001c324468d497f 557 [92 112 128 377]", "apple": "5ac82be78f9167555cf5d97583ab91bb 64 [35 109 271 451]"} {
		d, block := digestOf(item), make([]byte, 64)
		l.set(block, d)
		var positions []int
		for p := range 512 {
			if block[p/8]&(0x80>>(p%8)) != 0 {
				positions = append(positions, p)
			}
		}
		assert.Equal(t, want, fmt.Sprintf("%08x%08x%08x%08x %d %v", d.x, d.y, d.shard, d.block, l.offset(d)/64, positions))
	}
}

func TestPlansKeepTheRateWithinOneString(t *testing.T) {
	for _, rate := range []float64{0.9, 0.01, 1e-5, minErrorRate} {
		for _, capacity := range []int64{1, 777, 30_000_000} {
			h, err := Config{Capacity: capacity, ErrorRate: rate}.blank()
			require.NoError(t, err)
			h.layers, h.room = len(h.plan), 0
			assert.LessOrEqual(t, h.info().FalsePositiveRate, rate)
			assert.Greater(t, h.info().Bytes, int64(400<<20))
			_, err = parseHeader(h.encode())
			assert.NoError(t, err)
		}
	}
}

func FuzzParseHeader(f *testing.F) {
	f.Add([]byte(fixture(f)[:headerSize]), true)
	f.Add([]byte(magic), false)
	f.Fuzz(func(t *testing.T, data []byte, sign bool) {
		if data = bytes.Clone(data); sign && len(data) == headerSize {
			copy(data[checksumAt:], checksum(data))
		}
		h, err := parseHeader(string(data))
		if err != nil {
			require.True(t, errors.Is(err, ErrFormat) || errors.Is(err, client.ErrWrongType))
			return
		}
		require.LessOrEqual(t, h.info().Bytes, int64(maxBytes))
		for _, l := range h.plan {
			d, block := digestOf(string(data)), make([]byte, l.blockSize)
			require.Less(t, int64(l.offset(d)), l.size())
			require.True(t, l.set(block, d) && holds(l, block, d))
		}
		again, err := parseHeader(h.encode())
		require.NoError(t, err)
		require.Equal(t, h, again)
	})
}
