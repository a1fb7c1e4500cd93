package lock

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestARoundIsNeverLateAndLittleEarly(t *testing.T) {
	for _, interval := range []time.Duration{minTTL / 6, time.Second, 1 << 32, 10 * time.Second, 1000 * time.Hour} {
		for _, from := range []time.Duration{0, 1, 777 * time.Millisecond, 9000 * time.Hour} {
			early := from + interval - roundFor(from, interval)
			assert.GreaterOrEqual(t, early, time.Duration(0))
			assert.Less(t, early, interval/4)
		}
	}
}

func TestLeasesFromAnyMomentShareFewRounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rounds, renewals atomic.Int64
		locker, _ := offline(t, Options{}, func(leases []*Lease) {
			rounds.Add(1)
			renewals.Add(int64(len(leases)))
			succeed(leases)
		})
		var leases []*Lease
		for i := range 1000 {
			leases = append(leases, locker.WithTTL(defaultTTL+time.Duration(i)*time.Millisecond).leaseFromNow(t))
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(100 * time.Second)
		assert.InDelta(t, 12_000, renewals.Load(), 2000)
		assert.Less(t, rounds.Load(), int64(60))
		for _, lease := range leases {
			assert.NoError(t, lease.check())
			lease.end(ErrReleased)
		}
		assert.Empty(t, locker.renewer.rounds)
	})
}

func TestAStalledRoundIsTriedAgainInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rounds atomic.Int64
		locker, _ := offline(t, Options{}, func(leases []*Lease) {
			if rounds.Add(1)%4 == 0 {
				succeed(leases)
			}
		})
		lease := locker.leaseFromNow(t)
		time.Sleep(time.Hour)
		assert.NoError(t, lease.check())
	})
}
