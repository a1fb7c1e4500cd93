package client

import "github.com/rediskit/rediskit/internal/engine"

// Test for these with errors.Is. The error that an operation returns names the
// operation and the key, and wraps its cause.
var (
	// ErrNotFound means that the key, field or member does not exist. It also
	// matches redis.Nil under errors.Is, but never under ==.
	ErrNotFound = engine.ErrNotFound
	// ErrWrongType means that the key holds another kind of value.
	ErrWrongType = engine.ErrWrongType
	// ErrInvalid means that an argument or option was refused.
	ErrInvalid = engine.ErrInvalid
	// ErrUnknownOutcome means that a write may have been sent and no reply came.
	// It was applied once or not at all.
	ErrUnknownOutcome = engine.ErrUnknownOutcome
	// ErrCrossSlot means that keys which must be used together lie in different
	// Cluster slots or Ring shards. Nothing was applied.
	ErrCrossSlot = engine.ErrCrossSlot
	// ErrUnsupported means that the server or topology cannot do what was asked.
	ErrUnsupported = engine.ErrUnsupported
	// ErrOverflow means that an increment or a sum does not fit its type.
	ErrOverflow = engine.ErrOverflow
	// ErrClosed means that the client or batcher is closed.
	ErrClosed = engine.ErrClosed
)

// DecodeError reports stored bytes that a handle's codec cannot read. Its Data
// field holds them, so that an element which was popped is not lost; Field names
// the hash field, if any, and Err is the codec's error.
type DecodeError = engine.DecodeError
