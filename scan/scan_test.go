package scan_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/scan"
)

func TestScanFollowsAnyCursorAndDropsRepeats(t *testing.T) {
	m := miniredis.RunT(t)
	pages := map[string][]string{"0": {"18446744073709551615"}, "18446744073709551615": {"7", "a", "", "b", "1"}, "7": {"0", "b", "1", "c", "2"}}
	m.Server().SetPreHook(func(peer *server.Peer, command string, args ...string) bool {
		if command == "HSCAN" {
			peer.WriteLen(2)
			peer.WriteBulk(pages[args[1]][0])
			peer.WriteStrings(pages[args[1]][1:])
		}
		return command == "HSCAN"
	})
	c, err := client.Open(t.Context(), "redis://"+m.Addr())
	require.NoError(t, err)
	defer c.Close()

	fields := scan.Hash(t.Context(), c, "h", scan.Options{})
	for range 2 {
		all, err := scan.Collect(fields)
		require.NoError(t, err)
		assert.Equal(t, "[{a } {b 1} {c 2}]", fmt.Sprint(all))
	}
	ignore := goleak.IgnoreCurrent()
	for _, err := range fields {
		require.NoError(t, err)
		break
	}
	goleak.VerifyNone(t, ignore)
	assert.Equal(t, c.Redis().PoolStats().TotalConns, c.Redis().PoolStats().IdleConns)
}

func TestSumReportsOverflow(t *testing.T) {
	for a := math.MinInt8; a <= math.MaxInt8; a++ {
		for b := math.MinInt8; b <= math.MaxInt8; b++ {
			_, err := scan.Sum(int8(a), int8(b))
			require.Equal(t, a+b != int(int8(a+b)), errors.Is(err, client.ErrOverflow))
			_, err = scan.Sum(uint8(a), uint8(b))
			require.Equal(t, int(uint8(a))+int(uint8(b)) > 255, errors.Is(err, client.ErrOverflow))
		}
	}
}

func TestTopBreaksTiesByKey(t *testing.T) {
	groups := map[int]int{}
	var want []scan.Ranked[int, int]
	for value := 9; value >= 0; value-- {
		for key := value; key < 100; key += 10 {
			groups[key], want = value, append(want, scan.Ranked[int, int]{Key: key, Value: value})
		}
	}
	for _, n := range []int{0, 1, 13, 50, 100, math.MaxInt} {
		assert.Equal(t, want[:min(n, 100)], scan.Top(groups, n, cmp.Compare))
	}
}
