package scan

import (
	"context"
	"crypto/rand"
	"errors"
	"iter"

	"github.com/rediskit/rediskit/internal/engine"
)

// scanner describes a scan.
type scanner struct {
	client  *engine.Client
	op, key string
	command any
	ofKey   bool // it goes over the elements of key, and not over the key space
	width   int  // strings for each element; the first identifies it
	options Options
	walk    func(context.Context, *walk) error // visits the nodes
}

type page struct {
	strings []string
	cursor  Cursor // set only if somebody asked for progress
	whole   bool   // no other page came before it or will follow
}

// elements is the one page loop.
func elements[T any](ctx context.Context, s *scanner, convert func([]string) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var (
			seen    seenSet
			yielded int64
		)
		consume := func(p page) error {
			if !s.options.AllowRepeats && !p.whole {
				p.strings = seen.filter(p.strings, s.width)
			}
			for i := 0; i+s.width <= len(p.strings); i += s.width {
				v, err := convert(p.strings[i : i+s.width])
				if err != nil {
					return err
				}
				if !yield(v, nil) {
					return errStopped
				}
				yielded++
			}
			if s.options.Progress != nil {
				s.options.Progress(Progress{yielded, p.cursor})
			}
			return nil
		}

		// An interceptor must see each page on the caller's goroutine.
		run := s.runAhead
		if s.client.Intercepts() {
			run = s.run
		}
		if err := run(ctx, consume); err != nil && !errors.Is(err, errStopped) {
			var zero T
			yield(zero, s.client.Named(ctx, s.op, s.key, err))
		}
	}
}

var errStopped = errors.New("the loop has ended")

// run passes each page to consume, until that gives an error.
func (s *scanner) run(ctx context.Context, consume func(page) error) error {
	if s.options.Count < 0 {
		return engine.Invalid("Options.Count is %d, and must not be negative", s.options.Count)
	}
	at, err := parseCursor(s.options.From)
	if err != nil {
		return err
	}
	return s.walk(ctx, &walk{scanner: s, emit: consume, at: at, nonce: rand.Text()})
}

// runAhead is like run, and fetches the next page while one is consumed. Its goroutine has
// ended when it returns.
func (s *scanner) runAhead(ctx context.Context, consume func(page) error) error {
	ctx, cancel := context.WithCancel(ctx)
	pages := make(chan page, 1)
	var failure error
	go func() {
		defer close(pages)
		failure = engine.Recovering(func() error { // a hook may panic
			return s.run(ctx, func(p page) error {
				pages <- p
				return ctx.Err()
			})
		})
	}()
	defer func() {
		cancel()
		for range pages { // it waits for the goroutine
		}
	}()
	for p := range pages {
		if err := consume(p); err != nil {
			return err
		}
	}
	return failure
}
