package engine

import (
	"context"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
)

// link is a hook that answers pipelines by itself. Each takes the next of its delays.
type link struct {
	delays []time.Duration
	trips  []int // the number of commands in each
}

func (*link) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*link) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (l *link) ProcessPipelineHook(redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(_ context.Context, cmds []redis.Cmder) error {
		time.Sleep(l.delays[len(l.trips)%len(l.delays)])
		l.trips = append(l.trips, len(cmds))
		for _, cmd := range cmds {
			cmd.SetErr(nil)
		}
		return nil
	}
}

func TestRoundTripsGrowOnlyWhileTheyAreQuick(t *testing.T) {
	const quick, slow = time.Millisecond, time.Second
	request := &Request{Command: "append", Key: "k", Args: []any{strings.Repeat("x", MaxTripBytes/2)}}
	for name, c := range map[string]struct {
		delays []time.Duration
		want   []int
	}{
		"a quick link":           {[]time.Duration{quick}, []int{2, 8, 8, 2}},
		"a slow link":            {[]time.Duration{slow}, slices.Repeat([]int{2}, 10)},
		"a link that slows down": {[]time.Duration{quick, slow, slow, quick, quick}, []int{2, 8, 2, 2, 6}},
	} {
		t.Run(name, func(t *testing.T) {
			l := &link{delays: c.delays}
			rdb := redis.NewClient(&redis.Options{Dialer: neverDial})
			defer rdb.Close()
			rdb.AddHook(l)
			calls := make([]*Call, 20)
			for i := range calls {
				calls[i] = &Call{Request: request}
			}

			synctest.Test(t, func(t *testing.T) { (&Runner{Conn: NewConn(rdb)}).Run(t.Context(), calls) })

			assert.Equal(t, c.want, l.trips)
		})
	}
}

func neverDial(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed }
