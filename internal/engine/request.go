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
// safely. Sending does not change it.
type Request struct {
	Name   string   // the operation, as errors name it
	Key    string   // the key by which go-redis routes it
	Others []string // its further keys
	Args   []any    // the command; only strings, numbers and byte slices that nobody changes

	Script *Script // set when Args is an EVALSHA
	Merge  *Merge  // set when it can share a command with its like
	Own    int     // how many of the last Args are its own part of a merged command

	// Cmd makes the go-redis command, which is then also the reply. Without it
	// the reply is a generic value, and nil for a nil reply.
	Cmd func(ctx context.Context, args []any) redis.Cmder
	// Instead returns a request to send in its place, if err shows that this one
	// did nothing and the other one can.
	Instead func(r Request, err error) *Request

	Effect Effect
	Alone  bool // it may block, so it never shares a round trip with other callers
	Opaque bool // its keys are unknown
}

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
