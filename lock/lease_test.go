package lock

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/client"
)

// offline returns a Locker that has no server, and calls renew for its rounds.
func offline(t *testing.T, o Options, renew func([]*Lease)) (*Locker, *client.Client) {
	rdb := redis.NewClient(&redis.Options{Addr: "127.0.0.1:0"}) // it is never dialled
	t.Cleanup(func() { _ = rdb.Close() })
	c := client.New(rdb)
	l := New(c, o)
	l.renewer = newRenewer(renew)
	return l, c
}

func (l *Locker) leaseFromNow(t *testing.T) *Lease {
	lease := newLease(t.Context(), l.newClaim("test", "l", "token", exclusive), 1, time.Now())
	t.Cleanup(func() { lease.end(ErrReleased) })
	return lease
}

func succeed(leases []*Lease) {
	for _, l := range leases {
		now := time.Now()
		_ = l.extended(now, l.capped(l.claim.locker.options.TTL, now), nil)
		l.renewAfter(now)
	}
}

func TestALeaseEndsBeforeItsKey(t *testing.T) {
	failure := errors.New("failure")
	fail := func(leases []*Lease) { _ = leases[0].extended(time.Now(), time.Second, failure) }
	for name, c := range map[string]struct {
		options     Options
		renew       func([]*Lease)
		least, most time.Duration
		cause       error
	}{
		"no renewal":     {Options{TTL: time.Second, NoRenewal: true}, succeed, 948 * time.Millisecond, 948 * time.Millisecond, ErrLost},
		"renewals fail":  {Options{TTL: time.Second}, fail, 948 * time.Millisecond, 948 * time.Millisecond, failure},
		"renewals stall": {Options{TTL: time.Second}, func([]*Lease) {}, 948 * time.Millisecond, 948 * time.Millisecond, ErrLost},
		"MaxHold":        {Options{TTL: time.Second, MaxHold: 10 * time.Second}, succeed, 9900 * time.Millisecond, 9998 * time.Millisecond, ErrLost},
	} {
		synctest.Test(t, func(t *testing.T) {
			locker, _ := offline(t, c.options, c.renew)
			began, lease := time.Now(), locker.leaseFromNow(t)
			<-lease.Context().Done()
			assert.WithinRange(t, time.Now(), began.Add(c.least), began.Add(c.most), name)
			assert.ErrorIs(t, context.Cause(lease.Context()), c.cause, name)
			assert.ErrorIs(t, lease.extended(time.Now(), time.Hour, nil), ErrLost, "a late reply does not bring it back")
		})
	}
}

func TestALeaseEndsWithItsClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		locker, c := offline(t, Options{}, succeed)
		lease := locker.leaseFromNow(t)
		assert.NoError(t, c.Close())
		synctest.Wait()
		assert.ErrorIs(t, context.Cause(lease.Context()), client.ErrClosed)
		assert.Empty(t, locker.renewer.rounds)
	})
}
