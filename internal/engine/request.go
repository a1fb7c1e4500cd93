package engine

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// Effect says what a second run of a request would do, and so whether it may be
// sent again after its reply was lost.
type Effect uint8

const (
	// Once is a write that a second run would apply again or answer differently.
	Once Effect = iota
	// Idempotent is a write whose second run changes neither data nor result.
	Idempotent
	// Read changes nothing.
	Read
)

// Request is one command, with all that the executor must know to send it
// safely. Sending does not change it. A batch holds thousands, so it is kept small.
type Request struct {
	Name string // the operation, as errors name it
	Key  string // the key by which go-redis routes it
	Args []any  // the command; only strings, numbers and byte slices that nobody changes

	Script *Script // set when Args is an EVALSHA
	Merge  *Merge  // set when it can share a command with its like
	// Cmd makes the go-redis command, which is then also the reply. Without it
	// the reply is a generic value, and nil for a nil reply.
	Cmd func(ctx context.Context, args []any) redis.Cmder

	Own                 int32 // how many of the last Args are its own part of a merged command
	othersAt, othersEnd int32

	Effect Effect
	Alone  bool // it may block, so it never shares a round trip with other callers
	Opaque bool // its keys are unknown
}

// NewRequest returns a request with room for n arguments. A few share its allocation.
func NewRequest(name, key string, effect Effect, n int) (r *Request) {
	switch {
	case n <= 3:
		r = withRoom(func(room *[3]any) []any { return room[:0] })
	case n <= 6:
		r = withRoom(func(room *[6]any) []any { return room[:0] })
	default:
		r = &Request{Args: make([]any, 0, n)}
	}
	r.Name, r.Key, r.Effect = name, key, effect
	return r
}

func withRoom[Room any](empty func(*Room) []any) *Request {
	both := new(struct {
		Request
		room Room
	})
	both.Args = empty(&both.room)
	return &both.Request
}

// SetOthers says that Args[at:end] are its keys beside Key.
func (r *Request) SetOthers(at, end int) { r.othersAt, r.othersEnd = int32(at), int32(end) }

func (r *Request) others() []any { return r.Args[r.othersAt:r.othersEnd] }

// Size estimates the bytes that r takes on the wire.
func (r *Request) Size() int {
	n := 0
	for _, arg := range r.Args {
		n += 16
		switch arg := arg.(type) {
		case string:
			n += len(arg)
		case []byte:
			n += len(arg)
		}
	}
	return n
}
