package bloom

import (
	"context"
	"slices"
	"strings"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// TopK estimates which items of type T occur most often, in fixed memory. An item whose
// bytes are empty or hold a zero is ErrInvalid, because the module cannot keep it.
//
// It needs the RedisBloom module, and gives ErrUnsupported without. Only Create makes
// the key; all else gives [ErrNoSketch] if that is missing. A write is applied at most
// once. The handle is immutable, cheap to make and safe for concurrent use.
type TopK[T any] struct {
	client.Handle
	coder  *handle.Coder[T]
	config TopKConfig
}

// TopKConfig describes the sketch that [TopK.Create] makes.
type TopKConfig struct {
	// K is how many items to keep, at most 100,000. The sketch takes 320 bytes for each,
	// and at least 40 KB. There is no default.
	K int
}

const (
	maxK             = 100_000
	maxTopKIncrement = 100_000 // the module's limit
)

// NewTopK binds a TopK to the key name. It does no I/O; a bad cfg makes Create ErrInvalid.
func NewTopK[T any](c *client.Client, name string, cfg TopKConfig) *TopK[T] {
	h, coder := bind[T](c, name)
	return &TopK[T]{h, coder, cfg}
}

var (
	topKType = sketchType{"TopK-TYPE", "topk.info"}

	topKAdd    = &sketchCommand{of: topKType, word: "topk.add", effect: engine.Once, merge: mergeSketchItems(1)}
	topKIncrBy = &sketchCommand{of: topKType, word: "topk.incrby", effect: engine.Once, merge: mergeSketchItems(2)}
	topKQuery  = &sketchCommand{of: topKType, word: "topk.query", effect: engine.Read, merge: mergeSketchItems(1)}
	topKList   = &sketchCommand{of: topKType, word: "topk.list", effect: engine.Read}
)

// Create makes an empty sketch unless the key holds one, of whatever size, and reports
// whether it did (TOPK.RESERVE).
func (s *TopK[T]) Create(ctx context.Context) (created bool, err error) {
	return s.CreateOp().Run(ctx)
}

// CreateOp is the Op of Create.
func (s *TopK[T]) CreateOp() client.Op[bool] {
	var err error
	k := s.config.K
	if k < 1 || k > maxK {
		err = engine.Invalid("K is %d, and must be from 1 to %d", k, maxK)
	}
	// The module's default is 8 counters in a row, whatever K is, which cannot tell more items apart.
	const depth, decay = 5, 0.9
	width := max(8*k, 1000)
	return createSketchOp(&s.Handle, "bloom.TopK.Create", topKType, err, "topk.reserve", k, width, depth, decay)
}

// addItem refuses what the module, which keeps C strings, would cut short or lose in a restart.
func (s *TopK[T]) addItem(args *handle.Args, item T) error {
	data, err := s.coder.Encode(item)
	if err == nil && (data == "" || strings.Contains(data, "\x00")) {
		err = engine.Invalid("a Top-K item must not be empty, nor hold a zero byte: give binary items a codec that writes text")
	}
	args.AddString(data)
	return err
}

func (s *TopK[T]) adding() sketchCall[T, struct{}] {
	return sketchCall[T, struct{}]{&s.Handle, "bloom.TopK.Add", topKAdd, s.addItem, reply.None}
}

// Add counts one occurrence of item (TOPK.ADD).
func (s *TopK[T]) Add(ctx context.Context, item T) error { return errorOf(s.adding().one(ctx, item)) }

// AddOp is the Op of Add.
func (s *TopK[T]) AddOp(item T) client.Op[struct{}] { return s.adding().op(item) }

// AddMany is Add for any number of items. It is atomic for each 1000.
func (s *TopK[T]) AddMany(ctx context.Context, items []T) error {
	return errorOf(s.adding().many(ctx, items))
}

func (s *TopK[T]) incrementing() sketchCall[Counted[T], struct{}] {
	add := addCounted(s.addItem, 1, maxTopKIncrement)
	return sketchCall[Counted[T], struct{}]{&s.Handle, "bloom.TopK.IncrBy", topKIncrBy, add, reply.None}
}

// IncrBy counts n occurrences of item, from 1 to 100,000 (TOPK.INCRBY). The server's time
// can grow with n.
func (s *TopK[T]) IncrBy(ctx context.Context, item T, n int64) error {
	return errorOf(s.incrementing().one(ctx, Counted[T]{item, n}))
}

// IncrByOp is the Op of IncrBy.
func (s *TopK[T]) IncrByOp(item T, n int64) client.Op[struct{}] {
	return s.incrementing().op(Counted[T]{item, n})
}

func (s *TopK[T]) asking() sketchCall[T, bool] {
	return sketchCall[T, bool]{&s.Handle, "bloom.TopK.Contains", topKQuery, s.addItem, reply.Bool}
}

// Contains reports whether item is now among the top K (TOPK.QUERY).
func (s *TopK[T]) Contains(ctx context.Context, item T) (bool, error) {
	return s.asking().one(ctx, item)
}

// ContainsOp is the Op of Contains.
func (s *TopK[T]) ContainsOp(item T) client.Op[bool] {
	return s.asking().op(item)
}

// ContainsMany is Contains for any number of items, with a result for each in their order.
func (s *TopK[T]) ContainsMany(ctx context.Context, items []T) ([]bool, error) {
	return s.asking().many(ctx, items)
}

// List returns the top K items, the most frequent first (TOPK.LIST). Their counts are
// estimates, and tend to be too low.
func (s *TopK[T]) List(ctx context.Context) ([]Counted[T], error) {
	return callSketch(ctx, &s.Handle, topKListName, s.listBy(bareIfAble))
}

// ListOp is the Op of List.
func (s *TopK[T]) ListOp() client.Op[[]Counted[T]] { return s.listBy(inScript) }

const topKListName = "bloom.TopK.List"

func (s *TopK[T]) listBy(drafter sketchDrafter) client.Op[[]Counted[T]] {
	return handle.Op(drafter(topKList, &s.Handle, topKListName, []any{"withcount"}), s.decodeList)
}

func (s *TopK[T]) decodeList(r any) ([]Counted[T], error) {
	flat, err := reply.Array(r)
	if err != nil {
		return nil, err
	}
	list := make([]Counted[T], 0, len(flat)/2)
	for pair := range slices.Chunk(flat, 2) {
		if len(pair) != 2 {
			return nil, reply.Unexpected(r)
		}
		item, err := s.coder.One(pair[0])
		if err != nil {
			return nil, err
		}
		count, err := reply.Int(pair[1])
		if err != nil {
			return nil, err
		}
		list = append(list, Counted[T]{item, count})
	}
	return list, nil
}
