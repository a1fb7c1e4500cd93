package bound

import (
	"context"
	"iter"
	"math"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/merge"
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
	h, coder := handle.OfValues[V](c, name)
	return &List[V]{h, coder}
}

var (
	mergeFrontPops, mergeBackPops = merge.Pops(), merge.Pops()

	pushFront = &handle.Variadic{Name: "List.Push", Command: "lpush", Width: 1, Effect: engine.Once, Merge: merge.Pushes()}
	pushBack  = &handle.Variadic{Name: "List.Push", Command: "rpush", Width: 1, Effect: engine.Once, Merge: merge.Pushes()}
)

// Push adds values at end, one after the other, and returns the new length
// (LPUSH, RPUSH).
func (l *List[V]) Push(ctx context.Context, end End, values ...V) (length int64, err error) {
	if len(values) == 0 {
		return l.PushOp(end).Run(ctx)
	}
	return handle.RunSlice(ctx, &l.Handle, pick(end, pushFront, pushBack), values, l.coder.Add, reply.Int, nil)
}

// PushOp is the Op of Push.
func (l *List[V]) PushOp(end End, values ...V) client.Op[int64] {
	if len(values) == 0 {
		return handle.Op(handle.Read(&l.Handle, pushBack.Name, "llen"), reply.Int)
	}
	return handle.VariadicOp(&l.Handle, pick(end, pushFront, pushBack), values, l.coder.Add, reply.Int)
}

// PushSeq is like Push, for an iterator.
func (l *List[V]) PushSeq(ctx context.Context, end End, values iter.Seq[V]) (length int64, err error) {
	push := pick(end, pushFront, pushBack)
	return handle.Call(ctx, &l.Handle, push.Name, func(ctx context.Context) (int64, error) {
		length, err := handle.SendSeq(ctx, &l.Handle, push, values, l.coder.Add, reply.Int, nil)
		if length == 0 && err == nil {
			return handle.Send(ctx, l.PushOp(end))
		}
		return length, err
	})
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
	return handle.Op(d.Check(err), reply.Int)
}

// Pop removes and returns the element at end (LPOP, RPOP), or ErrNotFound.
func (l *List[V]) Pop(ctx context.Context, end End) (V, error) { return l.PopOp(end).Run(ctx) }

// PopOp is the Op of Pop.
func (l *List[V]) PopOp(end End) client.Op[V] {
	d := handle.Write(&l.Handle, "List.Pop", engine.Once, pick[any](end, "lpop", "rpop"))
	return handle.Op(d.Merging(pick(end, mergeFrontPops, mergeBackPops)), l.coder.One)
}

// PopN removes and returns up to n elements from end (LPOP, RPOP). If some do not
// decode, it returns the others, and a client.DecodeError for each of those.
func (l *List[V]) PopN(ctx context.Context, end End, n int64) ([]V, error) {
	return l.PopNOp(end, n).Run(ctx)
}

// PopNOp is the Op of PopN.
func (l *List[V]) PopNOp(end End, n int64) client.Op[[]V] {
	d := handle.Write(&l.Handle, "List.PopN", engine.Once, pick[any](end, "lpop", "rpop"), n)
	return handle.Op(d.AsStrings().Check(handle.CheckCount(n)), l.coder.Popped)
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
	return handle.Op(d.Check(handle.Of(&l.Handle).Err()), l.coder.One)
}

// WaitPop is like Pop, and waits for an element until ctx ends (BLPOP, BRPOP). It notices
// that within 200 ms, and returns an element that arrived meanwhile. It does not apply the
// handle's expiry.
//
// All that blocks shares half of a node's pool, so that other calls are not delayed. Further
// waiters ask every 200 ms.
func (l *List[V]) WaitPop(ctx context.Context, end End) (V, error) {
	const name = "List.WaitPop"
	return handle.Call(ctx, &l.Handle, name, func(ctx context.Context) (element V, err error) {
		err = handle.Client(&l.Handle).Conn().Poll(ctx, l.Key(), func(block time.Duration) (found bool, err error) {
			// A deadline that cut the read short would lose the element.
			element, err = handle.Send(context.WithoutCancel(ctx), l.popWithin(name, end, block))
			if err == client.ErrNotFound { //nolint:errorlint // a codec's error may wrap it
				return false, nil
			}
			return true, err
		})
		return element, err
	})
}

func (l *List[V]) popWithin(name string, end End, block time.Duration) client.Op[V] {
	if block == 0 {
		return handle.Op(handle.Command(&l.Handle, name, engine.Once, pick[any](end, "lpop", "rpop")), l.coder.One)
	}
	d := handle.Command(&l.Handle, name, engine.Once, pick[any](end, "blpop", "brpop"), block.Seconds())
	return handle.Op(d.AsBlockingPop(), func(r any) (zero V, _ error) {
		keyAndValue := reply.Strings(r)
		if len(keyAndValue) != 2 {
			return zero, client.ErrNotFound
		}
		return l.coder.Decode("", keyAndValue[1])
	})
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
	return l.SetOp(index, value).Exec(ctx)
}

// SetOp is the Op of Set.
func (l *List[V]) SetOp(index int64, value V) client.Op[struct{}] {
	data, err := l.coder.Encode(value)
	if index != int64(int32(index)) { // Redis would drop its upper bits, and replace another element
		err = engine.Invalid("index is %d, and must be from %d to %d", index, math.MinInt32, math.MaxInt32)
	}
	// Once: after another client's push, a second run would hit another element.
	return handle.Op(handle.Write(&l.Handle, "List.Set", engine.Once, "lset", index, data).Check(err), reply.None)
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
	return handle.Op(handle.Read(&l.Handle, "List.Index", "lpos", data, "rank", pick(end, 1, -1)).Check(err), reply.Int)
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
	return handle.Op(d.Check(errPivot).Check(err), func(r any) (int64, error) {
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
	return handle.Op(handle.Write(&l.Handle, "List.Remove", engine.Once, "lrem", n, data).Check(err), reply.Int)
}

// Trim keeps only the elements from first to last (LTRIM).
func (l *List[V]) Trim(ctx context.Context, first, last int64) error {
	return l.TrimOp(first, last).Exec(ctx)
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
