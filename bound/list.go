package bound

import (
	"context"
	"errors"
	"iter"
	"math"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// End is an end of a [List].
type End bool

// The ends of a list.
const (
	Front End = false // index 0, Redis's LEFT
	Back  End = true  // index -1, Redis's RIGHT
)

func pick[T any](e End, front, back T) T {
	if e == Front {
		return front
	}
	return back
}

// List is a Redis list of V. Indexes count from 0, and negative ones from the back.
type List[V any] struct {
	client.Handle
	coder *handle.Coder[V]
}

// NewList binds a List to the key name.
func NewList[V any](c *client.Client, name string) *List[V] {
	var l List[V]
	handle.BindValues(&l.Handle, &l.coder, (*engine.Client)(c), name)
	return &l
}

var (
	pushFront = &handle.Variadic{Name: "List.Push", Command: "lpush", Width: 1, Effect: engine.Once}
	pushBack  = &handle.Variadic{Name: "List.Push", Command: "rpush", Width: 1, Effect: engine.Once}
)

// Push adds values at end, one after the other, and returns the new length
// (LPUSH, RPUSH).
func (l *List[V]) Push(ctx context.Context, end End, values ...V) (length int64, err error) {
	if len(values) == 0 {
		return l.Len(ctx)
	}
	err = handle.RunSlice(ctx, &l.Handle, pick(end, pushFront, pushBack), values, l.coder.Add, reply.Int, func(n int64) { length = n })
	return handle.Whole(length, err)
}

// PushOp is the Op of Push.
func (l *List[V]) PushOp(end End, values ...V) client.Op[int64] {
	if len(values) == 0 {
		return l.LenOp()
	}
	return handle.VariadicOp(&l.Handle, pick(end, pushFront, pushBack), values, l.coder.Add, reply.Int)
}

// PushSeq is like Push, for an iterator.
func (l *List[V]) PushSeq(ctx context.Context, end End, values iter.Seq[V]) (length int64, err error) {
	err = handle.RunSeq(ctx, &l.Handle, pick(end, pushFront, pushBack), values, l.coder.Add, reply.Int, func(n int64) { length = n })
	if length == 0 && err == nil {
		return l.Len(ctx)
	}
	return handle.Whole(length, err)
}

// PushIfPresent adds value at end if the list exists, and returns the new length
// or 0 (LPUSHX, RPUSHX).
func (l *List[V]) PushIfPresent(ctx context.Context, end End, value V) (int64, error) {
	return l.PushIfPresentOp(end, value).Run(ctx)
}

// PushIfPresentOp is the Op of PushIfPresent.
func (l *List[V]) PushIfPresentOp(end End, value V) client.Op[int64] {
	data, err := l.coder.Encode(value)
	d := handle.Write(&l.Handle, "List.PushIfPresent", engine.Once, pick[any](end, "lpushx", "rpushx"), data)
	return handle.Op(d.Unless(err), reply.Int)
}

// Pop removes and returns the element at end (LPOP, RPOP), or ErrNotFound.
func (l *List[V]) Pop(ctx context.Context, end End) (V, error) { return l.PopOp(end).Run(ctx) }

// PopOp is the Op of Pop.
func (l *List[V]) PopOp(end End) client.Op[V] {
	return handle.Op(handle.Write(&l.Handle, "List.Pop", engine.Once, pick[any](end, "lpop", "rpop")), l.coder.One)
}

// PopN removes and returns up to n elements from end (LPOP, RPOP). If some do not
// decode, it returns the others, and a client.DecodeError for each of those.
func (l *List[V]) PopN(ctx context.Context, end End, n int64) ([]V, error) {
	return l.PopNOp(end, n).Run(ctx)
}

// PopNOp is the Op of PopN.
func (l *List[V]) PopNOp(end End, n int64) client.Op[[]V] {
	d := handle.Write(&l.Handle, "List.PopN", engine.Once, pick[any](end, "lpop", "rpop"), n)
	return handle.Op(d.AsStrings().Unless(handle.CheckCount(n)), l.coder.Popped)
}

// Move moves the element at end from of l to end to of dest, whose expiry
// applies, and returns it (LMOVE). An empty list is ErrNotFound, and a dest in
// another slot ErrCrossSlot.
func (l *List[V]) Move(ctx context.Context, from End, dest *List[V], to End) (V, error) {
	return l.MoveOp(from, dest, to).Run(ctx)
}

// MoveOp is the Op of Move.
func (l *List[V]) MoveOp(from End, dest *List[V], to End) client.Op[V] {
	d := handle.Multi(&dest.Handle, "List.Move", engine.Once, "lmove", &l.Handle, &dest.Handle, pick(from, "left", "right"), pick(to, "left", "right"))
	return handle.Op(d.Unless(handle.Check(&l.Handle)), l.coder.One)
}

// WaitPop is like Pop, and waits for an element until ctx ends (BLPOP, BRPOP). It
// blocks for 200 ms at a time, and returns an element that arrived in that time
// even if ctx has ended. It does not apply the handle's expiry.
func (l *List[V]) WaitPop(ctx context.Context, end End) (V, error) {
	const name = "List.WaitPop"
	const slice = 0.2 // seconds
	d := handle.Command(&l.Handle, name, engine.Once, pick(end, "blpop", "brpop"), slice)
	d.Alone = true
	d.Cmd = func(ctx context.Context, args []any) redis.Cmder {
		// Only a command that go-redis has made for blocking may outlast its ReadTimeout.
		cmd := handle.Client(&l.Handle).Conn().Redis.Pipeline().BLPop(ctx, time.Second, l.Key())
		copy(cmd.Args(), args)
		return cmd
	}
	op := handle.Op(d, func(r any) (v V, _ error) {
		keyAndValue := reply.Strings(r)
		if len(keyAndValue) != 2 {
			return v, client.ErrNotFound
		}
		return l.coder.Decode("", keyAndValue[1])
	})
	for ctx.Err() == nil {
		// A deadline that cut the read short would lose the element.
		if v, err := op.Run(context.WithoutCancel(ctx)); !errors.Is(err, client.ErrNotFound) {
			return v, err
		}
	}
	var zero V
	return zero, engine.Named(name, l.Key(), ctx.Err())
}

// Get returns the element at index (LINDEX), or ErrNotFound.
func (l *List[V]) Get(ctx context.Context, index int64) (V, error) { return l.GetOp(index).Run(ctx) }

// GetOp is the Op of Get.
func (l *List[V]) GetOp(index int64) client.Op[V] {
	return handle.Op(handle.Read(&l.Handle, "List.Get", "lindex", index), l.coder.One)
}

// Set replaces the element at index (LSET). If there is none, it is ErrNotFound. An
// index that does not fit an int32 is ErrInvalid.
func (l *List[V]) Set(ctx context.Context, index int64, value V) error {
	return engine.Exec(ctx, l.SetOp(index, value))
}

// SetOp is the Op of Set.
func (l *List[V]) SetOp(index int64, value V) client.Op[struct{}] {
	data, err := l.coder.Encode(value)
	if index != int64(int32(index)) { // Redis would drop its upper bits, and replace another element
		err = engine.Invalid("index is %d, and must be from %d to %d", index, math.MinInt32, math.MaxInt32)
	}
	// Once: after another client's push, a second run would hit another element.
	return handle.Op(handle.Write(&l.Handle, "List.Set", engine.Once, "lset", index, data).Unless(err), reply.None)
}

// Range returns the elements from first to last (LRANGE); 0 to -1 is all.
func (l *List[V]) Range(ctx context.Context, first, last int64) ([]V, error) {
	return l.RangeOp(first, last).Run(ctx)
}

// RangeOp is the Op of Range.
func (l *List[V]) RangeOp(first, last int64) client.Op[[]V] {
	return handle.Op(handle.Read(&l.Handle, "List.Range", "lrange", first, last).AsStrings(), l.coder.Many)
}

// Index returns the index of the element equal to value that is nearest to end
// (LPOS), or ErrNotFound.
func (l *List[V]) Index(ctx context.Context, end End, value V) (int64, error) {
	return l.IndexOp(end, value).Run(ctx)
}

// IndexOp is the Op of Index.
func (l *List[V]) IndexOp(end End, value V) client.Op[int64] {
	data, err := l.coder.Encode(value)
	return handle.Op(handle.Read(&l.Handle, "List.Index", "lpos", data, "rank", pick(end, 1, -1)).Unless(err), reply.Int)
}

// Insert puts value beside the first element equal to pivot, on the side that
// faces end, and returns the new length (LINSERT). No such element is ErrNotFound.
func (l *List[V]) Insert(ctx context.Context, end End, pivot, value V) (int64, error) {
	return l.InsertOp(end, pivot, value).Run(ctx)
}

// InsertOp is the Op of Insert.
func (l *List[V]) InsertOp(end End, pivot, value V) client.Op[int64] {
	at, errPivot := l.coder.Encode(pivot)
	data, err := l.coder.Encode(value)
	d := handle.Write(&l.Handle, "List.Insert", engine.Once, "linsert", pick[any](end, "before", "after"), at, data)
	return handle.Op(d.Unless(errPivot).Unless(err), func(r any) (int64, error) {
		length, err := reply.Int(r)
		if err == nil && length <= 0 {
			return 0, client.ErrNotFound
		}
		return length, err
	})
}

// Remove deletes elements equal to value and returns how many (LREM): up to n
// from the front, up to -n from the back, or all if n is 0.
func (l *List[V]) Remove(ctx context.Context, value V, n int64) (int64, error) {
	return l.RemoveOp(value, n).Run(ctx)
}

// RemoveOp is the Op of Remove.
func (l *List[V]) RemoveOp(value V, n int64) client.Op[int64] {
	data, err := l.coder.Encode(value)
	return handle.Op(handle.Write(&l.Handle, "List.Remove", engine.Once, "lrem", n, data).Unless(err), reply.Int)
}

// Trim keeps only the elements from first to last (LTRIM).
func (l *List[V]) Trim(ctx context.Context, first, last int64) error {
	return engine.Exec(ctx, l.TrimOp(first, last))
}

// TrimOp is the Op of Trim.
func (l *List[V]) TrimOp(first, last int64) client.Op[struct{}] {
	return handle.Op(handle.Write(&l.Handle, "List.Trim", engine.Once, "ltrim", first, last), reply.None)
}

// Len returns the number of elements (LLEN).
func (l *List[V]) Len(ctx context.Context) (int64, error) { return l.LenOp().Run(ctx) }

// LenOp is the Op of Len.
func (l *List[V]) LenOp() client.Op[int64] {
	return handle.Op(handle.Read(&l.Handle, "List.Len", "llen"), reply.Int)
}
