package client

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/rediskit/rediskit/internal/engine"
)

// Test for these with errors.Is. An operation returns ErrNotFound bare, and the others inside an [Error].
var (
	// ErrNotFound means that the key, field or member does not exist. It is
	// redis.Nil, and is returned bare, so that err == redis.Nil holds for a miss.
	ErrNotFound = engine.ErrNotFound
	// ErrWrongType means that the key holds another kind of value.
	ErrWrongType = engine.ErrWrongType
	// ErrInvalid means that an argument or option was refused.
	ErrInvalid = engine.ErrInvalid
	// ErrUnknownOutcome means that a write may have been sent and no reply came.
	// It was applied once or not at all, and after a timeout it may still be applied.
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

// Error is the failure of an operation. rediskit puts no key, field or value in its text,
// since these may be secrets, and errors end up in logs. The text of a cause from elsewhere,
// such as the server or your own callback, is included as it is.
type Error struct {
	// Op is the name of the operation, such as "Hash.IncrBy".
	Op string
	// Key is the full key.
	Key string
	// Err is the cause.
	Err error
}

func (e *Error) Error() string { return "rediskit: " + e.Op + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// nameError is the engine.Namer. As each failure passes through it once, it also tells the
// observer of unknown outcomes.
func nameError(ctx context.Context, c *engine.Client, op, key string, err error) error {
	inner, seen := errors.AsType[*Error](err)
	if seen && error(inner) == err { //nolint:errorlint // only the outermost error counts
		return err
	}
	named := &Error{Op: op, Key: key, Err: err}
	if !seen && errors.Is(err, ErrUnknownOutcome) {
		c.Notify(ctx, Event{Kind: UnknownOutcome, Key: key, Err: named})
	}
	return named
}

// DecodeError reports stored bytes that a handle's codec cannot read. Its text shows neither
// them nor the codec's own message, which may quote them.
type DecodeError struct {
	// Field is the hash field, if the value came from one.
	Field string
	// Data is the bytes. After a pop, this is their only copy.
	Data string
	// Err is the codec's error.
	Err error
}

func (e *DecodeError) Error() string {
	for _, reason := range []error{strconv.ErrSyntax, strconv.ErrRange} {
		if errors.Is(e.Err, reason) {
			return fmt.Sprintf("cannot decode the %d stored bytes: %v", len(e.Data), reason)
		}
	}
	return fmt.Sprintf("cannot decode the %d stored bytes: see client.DecodeError.Err, a %T", len(e.Data), e.Err)
}

// Unwrap returns the codec's error.
func (e *DecodeError) Unwrap() error { return e.Err }
