package lock

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
)

// renewByNode renews the leases of a round, those of each node together and apart from
// the others', so that a stalled node costs only its own.
func renewByNode(leases []*Lease) {
	byNode := make(map[*redis.Client][]*Lease)
	for _, l := range leases {
		if l.check() != nil {
			continue
		}
		locker := l.claim.locker
		conn := locker.client.Conn()
		var node *redis.Client
		// To find the node can take a command, and so run a hook.
		_ = engine.Recovering(func() (err error) {
			node, err = conn.Node(l.ctx, l.claim.key)
			return err
		})
		// One WAIT can confirm many only where they are sure to be on one server.
		if locker.options.Replicas > 0 && conn.Topology != engine.Single {
			go l.renewAlone()
			continue
		}
		byNode[node] = append(byNode[node], l)
	}
	for _, together := range byNode {
		go renewTogether(together)
	}
}

// renewal is one lease's part in a shared round trip.
type renewal struct {
	engine.Pending[bool]
	lease *Lease
	ttl   time.Duration
}

// renewTogether sends the renewals with the context of one of the leases. A hook may take a
// key's prefix from the context, and so look for the others in the wrong place. Hence a lease
// that is refused here is asked for again, with its own context, before it counts as lost.
func renewTogether(leases []*Lease) {
	if len(leases) == 1 {
		leases[0].renewAlone()
		return
	}
	shortest := slices.MinFunc(leases, func(a, b *Lease) int {
		return cmp.Compare(a.claim.locker.options.TTL, b.claim.locker.options.TTL)
	})
	locker := shortest.claim.locker
	ctx, cancel := context.WithTimeout(context.WithoutCancel(shortest.ctx), locker.options.TTL)
	defer cancel()

	sent := time.Now()
	renewals := make([]renewal, len(leases))
	for i, l := range leases {
		renewals[i].lease = l
		renewals[i].ttl = l.capped(l.claim.locker.options.TTL, sent)
	}
	failure := engine.Recovering(func() error { return locker.sendRenewals(ctx, renewals) })

	const aloneAtOnce = 8
	var alone errgroup.Group
	alone.SetLimit(aloneAtOnce)
	var refused []*Lease
	for i := range renewals {
		r := &renewals[i]
		held, err := false, failure
		if failure == nil {
			// An observer hears of an unknown outcome here, and nobody else could recover.
			err = engine.Recovering(func() (err error) {
				held, err = r.Result(ctx)
				return err
			})
		}
		switch {
		case held:
			_ = r.lease.extended(sent, r.ttl, nil)
			r.lease.renewAfter(sent)
		case err != nil && (engine.Transient(err) || errors.Is(err, ErrNotReplicated) || ctx.Err() != nil):
			_ = r.lease.extended(sent, r.ttl, err)
		default:
			refused = append(refused, r.lease)
		}
	}
	for _, l := range refused {
		alone.Go(func() error {
			l.renewAlone()
			return nil
		})
	}
}

// sendRenewals gives each renewal its outcome, or returns the failure of all.
func (l *Locker) sendRenewals(ctx context.Context, renewals []renewal) error {
	run := func(c *engine.Client, _ *engine.Request) (wrote bool, err error) {
		calls := make([]*engine.Call, len(renewals))
		for i := range renewals {
			r := &renewals[i]
			r.Pending = engine.Pending[bool]{}
			if err := r.Init(c.Conn(), engine.NewOp(c, r.lease.claim.renewal(r.ttl), reply.Bool)); err != nil {
				return false, err
			}
			calls[i] = &r.Call
		}
		runner := engine.Runner{Conn: c.Conn(), Concurrent: true}
		runner.Run(ctx, calls)
		return true, nil
	}
	if l.options.Replicas > 0 {
		first := &renewals[0]
		return l.replicated(ctx, first.lease.claim.renewal(first.ttl), run)
	}
	_, err := run(l.direct, nil)
	return err
}

func (l *Lease) renewAlone() {
	sent := time.Now()
	err := engine.Recovering(func() error { return l.extend(l.ctx, l.claim.locker.options.TTL) })
	if err == nil {
		l.renewAfter(sent)
	}
}

// renewAfter follows a renewal that left at sent and has succeeded.
func (l *Lease) renewAfter(sent time.Time) {
	locker := l.claim.locker
	locker.renewer.schedule(l, sent, locker.options.TTL/3)
}
