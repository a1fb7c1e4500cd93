package engine

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// The sentinels; package client documents them.
var (
	ErrNotFound       error = notFound{}
	ErrWrongType            = errors.New("the key holds another kind of value")
	ErrInvalid              = errors.New("invalid argument")
	ErrUnknownOutcome       = errors.New("the write may or may not have been applied")
	ErrCrossSlot            = errors.New("the keys are not in one slot or shard")
	ErrUnsupported          = errors.New("not supported")
	ErrOverflow             = errors.New("the result does not fit")
	ErrClosed               = errors.New("closed")
)

type notFound struct{}

func (notFound) Error() string        { return "not found" }
func (notFound) Is(target error) bool { return target == redis.Nil }

// Invalid returns an ErrInvalid that explains itself.
func Invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrInvalid, fmt.Errorf(format, args...))
}

// Named adds the operation and key to err. An error that names them already,
// and nil, pass unchanged.
func Named(op, key string, err error) error {
	if _, named := err.(*opError); named || err == nil { //nolint:errorlint // only the outermost error counts
		return err
	}
	return &opError{op, key, err}
}

type opError struct {
	op, key string
	err     error
}

func (e *opError) Error() string {
	return "rediskit: " + e.op + " " + strconv.Quote(e.key) + ": " + e.err.Error()
}

func (e *opError) Unwrap() error { return e.err }

// DecodeError reports stored bytes that the codec cannot read.
type DecodeError struct {
	Field string // the hash field, if the value came from one
	Data  string // the bytes; after a pop, this is their only copy
	Err   error
}

func (e *DecodeError) Error() string {
	if e.Field != "" {
		return fmt.Sprintf("cannot decode field %q: %v", e.Field, e.Err)
	}
	return fmt.Sprintf("cannot decode the stored value: %v", e.Err)
}

func (e *DecodeError) Unwrap() error { return e.Err }
