package scan

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/engine"
)

const defaultCount = 1000

// scanner describes a scan.
type scanner struct {
	client  *engine.Client
	op, key string
	head    []any // the command, up to the cursor
	width   int   // strings for each element; the first identifies it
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
			zero    T
			seen    seenSet
			yielded int64
		)
		for p, err := range s.pages(ctx) {
			if !s.options.AllowRepeats && !p.whole {
				p.strings = seen.filter(p.strings, s.width)
			}
			for i := 0; err == nil && i < len(p.strings); i += s.width {
				var v T
				if v, err = convert(p.strings[i : i+s.width]); err == nil && !yield(v, nil) {
					return
				}
				yielded++
			}
			if err != nil {
				yield(zero, engine.Named(s.op, s.key, err))
				return
			}
			if s.options.Progress != nil {
				s.options.Progress(Progress{yielded, p.cursor})
			}
		}
	}
}

// pages fetches in a goroutine, which has ended when the loop has.
func (s *scanner) pages(ctx context.Context) iter.Seq2[page, error] {
	return func(yield func(page, error) bool) {
		at, err := parseCursor(s.options.From)
		if s.options.Count < 0 {
			err = engine.Invalid("Options.Count is %d, and must not be negative", s.options.Count)
		}
		if err != nil {
			yield(page{}, err)
			return
		}

		ctx, cancel := context.WithCancel(ctx)
		fetched := make(chan page, 1)
		defer func() {
			cancel()
			for range fetched { //nolint:revive // it waits for the goroutine
			}
		}()
		go func() {
			defer close(fetched)
			err = s.walk(ctx, &walk{scanner: s, out: fetched, at: at})
		}()
		for p := range fetched {
			if !yield(p, nil) {
				return
			}
		}
		if err != nil {
			yield(page{}, err)
		}
	}
}

// walk is the fetching side of one run of a scan.
type walk struct {
	*scanner
	out     chan<- page
	at      positions
	started bool
}

// node fetches all pages from one pinned connection. A saved position holds only
// for the same server process and the same layout of its slots.
func (w *walk) node(ctx context.Context, pinned *engine.Client, layout string) error {
	var id string
	if w.options.Progress != nil || w.options.From != "" {
		var err error
		if id, err = identify(ctx, pinned, layout); err != nil {
			return err
		}
	}
	for at := w.at[id]; !at.done; {
		reply, err := w.pageOp(pinned, at.cursor).Run(ctx)
		if err != nil {
			return err
		}
		var p page
		p.strings, at.cursor = reply.Val()
		at.done = at.cursor == 0
		p.whole = !w.started && at.done && len(w.head) > 1
		w.started = true
		if id != "" {
			w.at[id] = at
			p.cursor = w.at.cursor()
		}
		if err := w.send(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) send(ctx context.Context, p page) error {
	select {
	case w.out <- p:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *scanner) pageOp(c *engine.Client, cursor uint64) engine.Op[*redis.ScanCmd] {
	args := append(slices.Clip(s.head), cursor, "count", cmp.Or(s.options.Count, defaultCount))
	if s.options.Match != "" {
		args = append(args, "match", s.options.Match)
	}
	if s.options.Type != "" {
		args = append(args, "type", s.options.Type)
	}
	r := &engine.Request{Name: s.op, Key: s.key, Args: args, Effect: engine.Read}
	r.Cmd = func(ctx context.Context, args []any) redis.Cmder { return redis.NewScanCmd(ctx, nil, args...) }
	return engine.NewOp(c, r, func(reply any) (*redis.ScanCmd, error) { return reply.(*redis.ScanCmd), nil })
}
