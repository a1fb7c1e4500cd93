package lock

import (
	"context"
	"errors"
	"slices"
)

type leaseKey struct{}

// FromContext returns the lease of a context from [Locker.Do] and its like, or from
// [Lease.Context]: the innermost if there are several, or nil if there is none.
func FromContext(ctx context.Context) *Lease {
	l, _ := ctx.Value(leaseKey{}).(*Lease)
	return l
}

// AllFromContext returns every lease of ctx, in the order in which they were acquired.
// Under [Locker.DoAll], that is the order of the names.
func AllFromContext(ctx context.Context) []*Lease {
	var leases []*Lease
	for l := FromContext(ctx); l != nil; l = l.outer {
		leases = append(leases, l)
	}
	slices.Reverse(leases)
	return leases
}

// do gets a lease, calls fn and then unlocks, however fn ends.
func do(ctx context.Context, name string, get func(context.Context, string) (*Lease, error), fn func(context.Context) error) (err error) {
	l, err := get(ctx, name)
	if err != nil {
		return err
	}
	work, cancel := context.WithCancelCause(context.WithValue(ctx, leaseKey{}, l))
	stop := context.AfterFunc(l.ctx, func() { cancel(context.Cause(l.ctx)) })
	defer func() {
		stop()
		cancel(ErrReleased)
		if failed := l.Unlock(ctx); failed != nil {
			err = errors.Join(err, failed)
		}
	}()
	return fn(work)
}
