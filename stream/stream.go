package stream

import (
	"context"
	"slices"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/fields"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// Stream is a Redis stream whose entries are of type T. That is a map[string]string, or a
// struct whose fields have redis tags and are stored as in a bound.Struct. An entry holds
// nothing but those fields, so other clients can read and write it.
type Stream[T any] struct {
	client.Handle
	coder  fields.Entry[T]
	maxLen int64
}

// Message is an entry of a stream.
type Message[T any] struct {
	// ID is what Redis has named the entry: the time in Unix milliseconds, a hyphen, and a
	// sequence number.
	ID    string
	Value T
}

// New binds a Stream to the key name.
func New[T any](c *client.Client, name string) *Stream[T] {
	return bind[T](handle.New(c, name))
}

func bind[T any](h client.Handle) *Stream[T] {
	s := &Stream[T]{Handle: h, coder: fields.ForEntry[T]()}
	handle.Of(&s.Handle).SetCodecErr(s.coder.Err())
	return s
}

// Fields returns the same stream with its entries as plain fields, which always decode.
func (s *Stream[T]) Fields() *Stream[map[string]string] {
	return bind[map[string]string](s.Handle).WithMaxLen(s.maxLen)
}

// WithMaxLen returns a copy whose adds remove the oldest entries beyond the newest n, or none
// if n is 0.
//
// Entries are removed even if a group has not handled them yet, and are then lost to it.
func (s Stream[T]) WithMaxLen(n int64) *Stream[T] {
	s.maxLen = n
	return &s
}

const (
	maxFields = 1990 // with the options of XADD, they fit into one Op
	addDepth  = 1000 // entries in one round trip of AddMany
)

// Add appends v and returns its ID (XADD). It is never sent twice: a lost reply gives
// ErrUnknownOutcome. An entry must have from 1 to 1990 fields.
func (s *Stream[T]) Add(ctx context.Context, v T) (id string, err error) { return s.AddOp(v).Run(ctx) }

// AddOp is the Op of Add.
func (s *Stream[T]) AddOp(v T) client.Op[string] { return s.add("Stream.Add", v) }

// AddMany appends the values in order, many in a round trip, and returns their IDs. It is not
// atomic. With an error it returns the IDs of the values before the first that failed; some
// later ones may have been added too.
func (s *Stream[T]) AddMany(ctx context.Context, values []T) (ids []string, err error) {
	const name = "Stream.AddMany"
	ops := handle.Map(slices.Values(values), func(v T) client.Op[string] { return s.add(name, v) })
	ids = make([]string, 0, len(values))
	err = handle.Do(ctx, &s.Handle, name, func(ctx context.Context) error {
		return handle.RunAll(ctx, &s.Handle, addDepth, ops, func(id string) { ids = append(ids, id) })
	})
	return ids, err
}

func (s *Stream[T]) add(name string, v T) client.Op[string] {
	options := []any{"*"}
	if s.maxLen > 0 {
		options = []any{"maxlen", s.maxLen, "*"}
	}
	args, err := s.coder.Encode(v, options...)
	count := (len(args) - len(options)) / 2
	switch {
	case err != nil:
	case count == 0 || count > maxFields:
		err = engine.Invalid("the entry has %d fields, and must have from 1 to %d", count, maxFields)
	case s.maxLen < 0:
		err = engine.Invalid("the length of WithMaxLen is %d, and must not be negative", s.maxLen)
	}
	if err != nil {
		return handle.Failed[string](&s.Handle, name, err)
	}
	return handle.Op(handle.Write(&s.Handle, name, engine.Once, "xadd", args...), reply.String)
}

// Len returns the number of entries (XLEN). Handled entries count too, until they are removed.
func (s *Stream[T]) Len(ctx context.Context) (int64, error) { return s.LenOp().Run(ctx) }

// LenOp is the Op of Len.
func (s *Stream[T]) LenOp() client.Op[int64] {
	return handle.Op(handle.Read(&s.Handle, "Stream.Len", "xlen"), reply.Int)
}

var removal = &handle.Variadic{Name: "Stream.Remove", Command: "xdel", Width: 1, Effect: engine.SameData}

func addID(args *handle.Args, id string) error {
	args.AddString(id)
	return checkID(id)
}

// Remove deletes the entries with these IDs and returns how many there were (XDEL). A group
// that has not handled one yet never will.
func (s *Stream[T]) Remove(ctx context.Context, ids ...string) (int64, error) {
	return handle.RunCounting(ctx, &s.Handle, removal, ids, addID)
}

// RemoveOp is the Op of Remove.
func (s *Stream[T]) RemoveOp(ids ...string) client.Op[int64] {
	return handle.VariadicOp(&s.Handle, removal, ids, addID, reply.Int)
}

// Trim deletes all but the newest keep entries, and returns how many it deleted (XTRIM MAXLEN).
// It deletes entries that a group has not handled yet too, which are then lost to it.
func (s *Stream[T]) Trim(ctx context.Context, keep int64) (int64, error) {
	return s.TrimOp(keep).Run(ctx)
}

// TrimOp is the Op of Trim.
func (s *Stream[T]) TrimOp(keep int64) client.Op[int64] {
	// Once: a second run could delete what was added after the first.
	d := handle.Write(&s.Handle, "Stream.Trim", engine.Once, "xtrim", "maxlen", keep)
	if keep < 0 {
		d.Check(engine.Invalid("keep is %d, and must not be negative", keep))
	}
	return handle.Op(d, reply.Int)
}

// TrimBefore deletes the entries whose ID is below id, and returns how many (XTRIM MINID). It
// deletes entries that a group has not handled yet too, unless id is at most the
// [Backlog.Oldest] of every group.
func (s *Stream[T]) TrimBefore(ctx context.Context, id string) (int64, error) {
	return s.TrimBeforeOp(id).Run(ctx)
}

// TrimBeforeOp is the Op of TrimBefore.
func (s *Stream[T]) TrimBeforeOp(id string) client.Op[int64] {
	d := handle.Write(&s.Handle, "Stream.TrimBefore", engine.SameData, "xtrim", "minid", id)
	return handle.Op(d.Check(checkID(id)), reply.Int)
}
