package bound

import (
	"context"
	_ "embed"
	"slices"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/fields"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// Struct is a Redis hash that holds the fields of a struct T which have go-redis's
// tag, such as `redis:"name"` or `redis:"age,omitempty"`.
//
// Each field is stored by the rules of package codec, and read by its ScanRedis
// method if it has one. The tag options text, binary and json pick a form. A nil
// pointer is not stored.
//
// The tagged fields of an embedded struct count as T's own, unless the embedded
// struct has a tag itself: a name makes it one field, and "-" leaves it out. Of the
// fields with one tag name, the least deeply embedded is stored; a tie is ErrInvalid.
// An embedded pointer is read as nil if none of its fields is stored.
type Struct[T any] struct {
	client.Handle
	layout *fields.Layout[T]
}

// NewStruct binds a Struct to the key name.
func NewStruct[T any](c *client.Client, name string) *Struct[T] {
	return &Struct[T]{handle.New(c, name), fields.For[T]()}
}

// Get reads the hash (HGETALL). A missing key is ErrNotFound. A missing field
// stays zero, and one that T lacks is ignored.
func (s *Struct[T]) Get(ctx context.Context) (T, error) { return s.GetOp().Run(ctx) }

// GetOp is the Op of Get.
func (s *Struct[T]) GetOp() client.Op[T] {
	return handle.Op(handle.Read(&s.Handle, "Struct.Get", "hgetall").AsMap().Check(s.layout.Err()), func(r any) (T, error) {
		return s.layout.Decode(reply.Map(r))
	})
}

// Set stores v as go-redis's HSet does: a field that is left out keeps its stored
// value. If any tag names are given, it stores only those fields.
func (s *Struct[T]) Set(ctx context.Context, v T, only ...string) error {
	return s.SetOp(v, only...).Exec(ctx)
}

// SetOp is the Op of Set.
func (s *Struct[T]) SetOp(v T, only ...string) client.Op[struct{}] {
	pairs, _, err := s.layout.Encode(v, only...)
	if err == nil && len(pairs) == 0 {
		return handle.Nothing[struct{}](&s.Handle, "Struct.Set")
	}
	return handle.Op(handle.Write(&s.Handle, "Struct.Set", engine.Idempotent, "hset", pairs...).Check(err), reply.None)
}

//go:embed struct_replace.lua
var structReplaceLua string

var structReplaceScript = engine.NewExpiringScript(structReplaceLua)

// Replace is like Set, and in the same step deletes the fields that v leaves out,
// so that Get then gives v. If v leaves out every field, the key is gone, and Get gives ErrNotFound.
func (s *Struct[T]) Replace(ctx context.Context, v T) error { return s.ReplaceOp(v).Exec(ctx) }

// ReplaceOp is the Op of Replace.
func (s *Struct[T]) ReplaceOp(v T) client.Op[struct{}] {
	pairs, omitted, err := s.layout.Encode(v)
	argv := slices.Concat([]any{len(pairs)}, pairs, omitted)
	d := handle.Script(&s.Handle, "Struct.Replace", engine.Idempotent, structReplaceScript, argv...)
	return handle.Op(d.Check(err), reply.None)
}
