package integration

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/scan"
)

// backlogLength queues wait between being filled and being emptied, so that a migration
// finds some on the node that it leaves.
const backlogLength = 24

// jobQueue is a key with an expiry that gets the jobs 1 and 2, and is then popped twice. The
// second pop empties the key. With a key of its own, a pop whose outcome is unknown can
// excuse the loss of no other queue's job.
type jobQueue struct {
	number       int64
	began, ended era
	pushErr      error
	popped       []int
	popErrs      []error
}

// jobStore is the calls on one queue, which is a list, a set or a sorted set.
type jobStore struct {
	fill func() error
	pop  func() (int, error)
	rest func() ([]int, error)
}

func (q *jobQueue) on(c *client.Client) jobStore {
	const ttl = 24 * time.Hour
	name := fmt.Sprint("{w}queue:", q.number)
	switch q.number % 3 {
	case 0:
		l := bound.NewList[int](c, name).WithTTL(ttl)
		return jobStore{
			fill: func() error { return dropped(l.Push(ctx, bound.Back, 1, 2)) },
			pop:  func() (int, error) { return l.Pop(ctx, bound.Front) },
			rest: func() ([]int, error) { return l.Range(ctx, 0, -1) },
		}
	case 1:
		s := bound.NewSet[int](c, name).WithTTL(ttl)
		return jobStore{
			fill: func() error { return dropped(s.Add(ctx, 1, 2)) },
			pop:  func() (int, error) { return s.Pop(ctx) },
			rest: func() ([]int, error) { return s.Members(ctx) },
		}
	}
	z := bound.NewSortedSet[int](c, name).WithTTL(ttl)
	return jobStore{
		fill: func() error { return dropped(z.AddMany(ctx, []scan.Scored[int]{{Member: 1}, {Member: 2}})) },
		pop: func() (int, error) {
			jobs, err := z.PopMin(ctx, 1)
			if err != nil {
				return 0, err
			}
			if len(jobs) == 0 {
				return 0, client.ErrNotFound
			}
			return jobs[0].Member, nil
		},
		rest: func() (jobs []int, _ error) {
			all, err := z.Range(ctx, 0, -1)
			for _, job := range all {
				jobs = append(jobs, job.Member)
			}
			return jobs, err
		},
	}
}

// workOnQueues fills a new queue, and empties the oldest once the backlog is long.
func (k *worker) workOnQueues(n int64) {
	q := &jobQueue{number: n, began: k.began}
	q.pushErr = q.on(k.via).fill()
	q.ended = k.now()
	k.count(q.pushErr)
	k.mu.Lock()
	k.queues = append(k.queues, q)
	k.mu.Unlock()

	k.backlog <- q
	if len(k.backlog) > backlogLength-soakWorkers {
		k.empty(<-k.backlog)
	}
}

func (k *worker) empty(q *jobQueue) {
	for range 2 {
		job, err := q.on(k.via).pop()
		k.count(err)
		if err != nil {
			q.popErrs = append(q.popErrs, err)
			continue
		}
		q.popped = append(q.popped, job)
		k.succeed("pops")
	}
	q.ended = k.now()
}

// auditQueue checks that each job of q was popped once or is still there.
func (w *workload) auditQueue(q *jobQueue) {
	rest := must(q.on(w.c).rest())
	jobs := slices.Sorted(slices.Values(slices.Concat(q.popped, rest)))
	unknownPops := 0
	for _, err := range q.popErrs {
		if errors.Is(err, client.ErrUnknownOutcome) {
			unknownPops++
		}
	}
	var fault string
	switch {
	case notApplied(q.pushErr) && len(jobs) > 0:
		fault = "was filled by a call that failed"
	case !w.safe(q.began, q.ended):
		return
	case len(slices.Compact(slices.Clone(jobs))) < len(jobs):
		fault = "gave a job twice"
	case q.pushErr == nil && len(jobs)+unknownPops < 2:
		fault = "lost a job"
	default:
		return
	}
	w.violate("queue %d %s: the push gave %v, the pops %v and %v, and %v is left", q.number, fault, q.pushErr, q.popped, q.popErrs, rest)
}
