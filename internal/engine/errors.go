package engine

import (
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// The sentinels; package client documents them.
var (
	ErrNotFound       error = redis.Nil
	ErrWrongType            = errors.New("the key holds another kind of value")
	ErrInvalid              = errors.New("invalid argument")
	ErrUnknownOutcome       = errors.New("the write may or may not have been applied")
	ErrCrossSlot            = errors.New("the keys are not in one slot or shard")
	ErrUnsupported          = errors.New("not supported")
	ErrOverflow             = errors.New("the result does not fit")
	ErrClosed               = errors.New("closed")
)

// ErrKeysApart is the ErrCrossSlot for keys that were not sent.
var ErrKeysApart = fmt.Errorf("%w; give them one hash tag", ErrCrossSlot)

var errClosed = fmt.Errorf("%w: %w", ErrClosed, redis.ErrClosed)

// Invalid returns an ErrInvalid that explains itself. The text reaches logs, so it must
// hold no key, field or value.
func Invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrInvalid, fmt.Errorf(format, args...))
}

// UnknownOutcome marks cause as having hidden the outcome of a write.
func UnknownOutcome(cause error) error {
	return fmt.Errorf("%w: %w", ErrUnknownOutcome, cause)
}

// Recovering returns the error of work, or its panic as one. It is for users' code that
// runs on a goroutine of the library, where nobody else could recover.
func Recovering(work func() error) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case error:
			err = fmt.Errorf("panic: %w", p)
		default:
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return work()
}

// reworded is an error whose own text would show a key or a value.
type reworded struct {
	text  string
	cause error
}

func (e *reworded) Error() string { return e.text }
func (e *reworded) Unwrap() error { return e.cause }

// Graver returns the error that a call reports, of two that it has met: the first, unless
// that would hide an unknown outcome.
func Graver(first, next error) error {
	if first == nil || errors.Is(next, ErrUnknownOutcome) && !errors.Is(first, ErrUnknownOutcome) {
		return next
	}
	return first
}
