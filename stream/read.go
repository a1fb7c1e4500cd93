package stream

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/rediskit/rediskit/internal/handle"
)

// Range yields the entries from first to last, both included, oldest first (XRANGE). Each
// bound is an ID, a time in Unix milliseconds, [Start] or [End]. It reads a page at a time, and
// each page passes the interceptor.
//
// An entry that does not decode is yielded as its ID with a client.DecodeError, and the loop
// may go on. Any other error is the last thing yielded.
func (s *Stream[T]) Range(ctx context.Context, first, last string) iter.Seq2[Message[T], error] {
	return s.walk(ctx, "Stream.Range", "xrange", first, last)
}

// RevRange yields the same entries as Range, newest first (XREVRANGE).
func (s *Stream[T]) RevRange(ctx context.Context, first, last string) iter.Seq2[Message[T], error] {
	return s.walk(ctx, "Stream.RevRange", "xrevrange", last, first)
}

func (s *Stream[T]) walk(ctx context.Context, name string, command any, from, to string) iter.Seq2[Message[T], error] {
	return func(yield func(Message[T], error) bool) {
		if err := cmp.Or(checkBound(from), checkBound(to)); err != nil {
			yield(Message[T]{}, named(ctx, &s.Handle, name, err))
			return
		}
		from := from
		for count := firstPageLen; ; {
			entries, err := rangeOp(&s.Handle, name, command, from, to, count).Run(ctx)
			if err != nil {
				yield(Message[T]{}, err)
				return
			}
			if !s.yieldPage(ctx, name, entries, yield) || len(entries) < count || entries.lastID() == highestID {
				return
			}
			from = "(" + entries.lastID()
			count = entries.nextLen()
		}
	}
}

// yieldPage reports whether the loop wants more.
func (s *Stream[T]) yieldPage(ctx context.Context, name string, entries page, yield func(Message[T], error) bool) bool {
	for _, entry := range entries {
		v, err := s.coder.Decode(entry.Values)
		if !yield(Message[T]{entry.ID, v}, named(ctx, &s.Handle, name, err)) {
			return false
		}
	}
	return true
}

const followName = "Stream.Follow"

// Follow yields the entries whose ID is above after, and then each new one as it arrives
// (XREAD). With [Start] that is all entries, and with [End] those added once the loop has
// begun. It takes no part in a group, so every follower sees every entry. A time in Unix
// milliseconds includes the entries of that millisecond.
//
// After a broken connection it goes on from the last entry, with no gap and no repeat, and
// reports [Interrupted]. It cannot see entries that are removed before it reads them.
//
// The loop ends with no error within 200 ms of ctx. An entry that does not decode is yielded
// as by Range. An error that waiting cannot mend, such as ErrClosed, is the last thing
// yielded. The interceptor sees the wait for each page as one call.
func (s *Stream[T]) Follow(ctx context.Context, after string) iter.Seq2[Message[T], error] {
	return func(yield func(Message[T], error) bool) {
		whileLive := func(m Message[T], err error) bool { return ctx.Err() == nil && yield(m, err) }
		position, err := s.position(ctx, after)
		for count := firstPageLen; err == nil; {
			var entries page
			entries, err = s.awaitPage(ctx, position, count)
			if err != nil {
				break
			}
			if !s.yieldPage(ctx, followName, entries, whileLive) {
				return
			}
			position = entries.lastID()
			count = entries.nextLen()
		}
		if ctx.Err() == nil {
			yield(Message[T]{}, err)
		}
	}
}

// position turns the end of the stream into an ID. XREAD's own word for it would skip
// whatever arrives between two reads.
func (s *Stream[T]) position(ctx context.Context, after string) (string, error) {
	switch after {
	case Start:
		return lowestID, nil
	case End:
		var newest page
		err := s.outlast(ctx, func(ctx context.Context) (done bool, err error) {
			newest, err = handle.Send(ctx, rangeOp(&s.Handle, followName, "xrevrange", End, Start, 1))
			return true, err
		})
		if len(newest) == 0 {
			return lowestID, err
		}
		return newest.lastID(), err
	}
	return beforeTime(after), named(ctx, &s.Handle, followName, checkBound(after))
}

// awaitPage returns at least one entry, or an error that ends the loop.
func (s *Stream[T]) awaitPage(ctx context.Context, after string, count int) (entries page, err error) {
	err = s.outlast(ctx, func(ctx context.Context) (done bool, err error) {
		entries, err = s.poll(ctx, after, count)
		return len(entries) > 0, err
	})
	return entries, err
}

// outlast calls try, each time through the interceptor, until it is done or fails for good.
func (s *Stream[T]) outlast(ctx context.Context, try func(context.Context) (done bool, err error)) error {
	for failures := 0; ctx.Err() == nil; {
		admitted, done := false, false
		err := handle.Do(ctx, &s.Handle, followName, func(ctx context.Context) (err error) {
			admitted = true
			done, err = try(ctx)
			return err
		})
		switch {
		case err == nil && !done:
			failures = 0
		case err == nil || !admitted || permanent(err) || ctx.Err() != nil:
			return err
		default:
			notify(ctx, &s.Handle, Interrupted, err)
			pause(ctx, failures)
			failures++
		}
	}
	return ctx.Err()
}

// poll waits for entries. It returns none, and no error, if ctx ends while the stream is quiet:
// an interceptor's deadline must not turn that into a failure.
func (s *Stream[T]) poll(ctx context.Context, after string, count int) (entries page, err error) {
	answered := false
	err = handle.Client(&s.Handle).Conn().Poll(ctx, s.Key(), func(block time.Duration) (found bool, err error) {
		entries, err = handle.Send(ctx, readOp(&s.Handle, followName, after, count, block))
		answered = answered || err == nil
		return len(entries) > 0, err
	})
	if answered && ctx.Err() != nil {
		return entries, nil
	}
	return entries, err
}
