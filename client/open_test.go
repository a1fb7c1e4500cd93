package client_test

import (
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/client/clienttest"
)

func TestOpenNeverPrintsAPassword(t *testing.T) {
	m := miniredis.RunT(t)
	m.RequireAuth("right")
	for _, password := range []string{"hunter2", "hun%ter2", "hun ter2", "1/hunter2", "hunter2/x", "1?hunter2", "1#hunter2", "hunter2#x", "a@1/hunter2"} {
		for _, form := range []string{"redis://:%s@%s", "redis://user:%s@%s?bogus=1", "http://:%s@%s", ":%s@%s", "user:%s@%s"} {
			// Every form is refused before it is dialled, or names the test's own server.
			_, err := client.Open(t.Context(), fmt.Sprintf(form, password, m.Addr()))
			require.Error(t, err)
			assert.NotContains(t, err.Error(), "ter2", form)
		}
	}
	for _, query := range []string{"?password=hunter2", "?master_name=m&password=x&hunter2=1", "?password=%hunter2"} {
		_, err := client.Open(t.Context(), "redis://"+m.Addr()+query)
		require.ErrorIs(t, err, client.ErrInvalid)
		assert.NotContains(t, err.Error(), "ter2")
	}

	c, err := client.Open(t.Context(), " redis://:right@"+m.Addr()+"/2\n")
	require.NoError(t, err)
	require.NoError(t, bound.NewValue[int](c, "n").Set(t.Context(), 1))
	assert.True(t, m.DB(2).Exists("n"))
	require.NoError(t, c.Close())
	assert.ErrorIs(t, c.Redis().Ping(t.Context()).Err(), redis.ErrClosed)
}

func TestOpenAndItsCallsHonourTheContext(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	cancelled, cancel := context.WithCancel(t.Context())
	time.AfterFunc(20*time.Millisecond, cancel)
	_, err = client.Open(cancelled, "redis://"+silent.Addr().String()+"?read_timeout=1h")
	assert.ErrorIs(t, err, context.Canceled)

	c, err := client.Open(t.Context(), "redis://"+miniredis.RunT(t).Addr()+"?read_timeout=1h")
	require.NoError(t, err)
	defer c.Close()
	short, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = client.Raw(c, redis.NewCmd(short, "blpop", "l", 0)).Run(short)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.ErrorIs(t, err, client.ErrUnknownOutcome)
}

func TestClosingABorrowedClientLeavesItOpen(t *testing.T) {
	c, _ := clienttest.New(t)
	require.NoError(t, c.Close())
	assert.NoError(t, c.Redis().Ping(t.Context()).Err())
	assert.ErrorIs(t, bound.NewValue[int](c.WithPrefix("a"), "n").Set(t.Context(), 1), client.ErrClosed)
}
