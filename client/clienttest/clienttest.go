// Package clienttest gives a test a client on a Redis of its own, which runs inside the
// test's process (miniredis) and can be made to fail.
//
//	c, server := clienttest.New(t)
//
// [Server.FastForward] skips time, [Server.LoseNextReply] breaks a connection at the worst
// moment, and [Server.LoseLease] takes a lock from its holder. Code that makes its own client
// connects to [Server.Addr].
package clienttest

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/lock"
)

// Server is a miniredis whose clock runs, so that keys expire. It is safe for concurrent use.
// The methods of miniredis, such as Get, Exists and SetError, take full keys.
type Server struct {
	*miniredis.Miniredis

	client   *client.Client
	clock    *clock
	relay    *relay
	isRead   func(command string) bool
	nextLoss atomic.Pointer[loss]
	closing  sync.Once
}

// New starts an empty server, and returns a client of it. Both are closed when the test ends.
func New(t testing.TB) (*client.Client, *Server) {
	t.Helper()
	server, err := start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server.client, server
}

// Start is [New] for code that has no testing.TB, such as an Example. The caller must call
// [Server.Close]. It panics if the server cannot listen on the loopback interface.
func Start() (*client.Client, *Server) {
	server, err := start()
	if err != nil {
		panic(err)
	}
	return server.client, server
}

func start() (*Server, error) {
	mini, err := miniredis.Run()
	if err != nil {
		return nil, fmt.Errorf("clienttest: starting miniredis: %w", err)
	}
	mini.ClockTTL(true)
	s := &Server{Miniredis: mini, clock: &clock{server: mini}, isRead: mini.Server().IsReadOnlyCommand}
	addr := mini.Addr()
	s.relay, err = startRelay(mini.Host(), func(ctx context.Context) (net.Conn, error) { return s.dial(ctx, "tcp", addr) })
	if err != nil {
		mini.Close()
		return nil, fmt.Errorf("clienttest: %w", err)
	}
	s.client = client.New(redis.NewClient(&redis.Options{Addr: addr, Dialer: s.dial}))
	return s, nil
}

// Close closes the client and stops the server. A second call does nothing.
func (s *Server) Close() {
	s.closing.Do(func() {
		// These fail only if the test has closed them already.
		_ = s.client.Close()
		_ = s.client.Redis().Close()
		s.relay.stop()
		s.clock.stop()
		s.Miniredis.Close()
	})
}

// LoseLease deletes the lease's lock, as an eviction or a failover would, and lets the holder
// find that out at once. When it returns, the lease's context has ended with lock.ErrLost,
// and the lock is free. Inside Locker.Do and its like, lock.FromContext gives the lease.
//
// Others who share the lock, as with a semaphore, find out at their next renewal. A lease
// that has ended is left alone.
func (s *Server) LoseLease(lease *lock.Lease) {
	if lease.Context().Err() != nil {
		return
	}
	s.Del(lease.Key())
	// An extension that finds the lock gone ends the lease, so its error is the aim.
	_ = lease.Extend(context.WithoutCancel(lease.Context()), time.Millisecond)
}
