package clientotel

import (
	"context"
	"errors"
	"io"
	"net"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/lock"
)

// errorTypes is in order of precedence, since an error may match several. A wait for a lock
// that runs out of time is a timeout, for example, though the lock was not acquired either.
var errorTypes = []struct {
	err  error
	name string
}{
	{client.ErrUnknownOutcome, "unknown_outcome"},
	{lock.ErrNotHeld, "lock_not_held"},
	{lock.ErrNotReplicated, "lock_not_replicated"},
	{context.DeadlineExceeded, "timeout"},
	{redis.ErrPoolTimeout, "timeout"},
	{context.Canceled, "canceled"},
	{client.ErrWrongType, "wrong_type"},
	{client.ErrInvalid, "invalid"},
	{client.ErrCrossSlot, "cross_slot"},
	{client.ErrUnsupported, "unsupported"},
	{client.ErrOverflow, "overflow"},
	{client.ErrClosed, "closed"},
	{io.EOF, "network"},
	{io.ErrUnexpectedEOF, "network"},
}

// errorType returns one of a few names for a failure, and "" for what is none.
func errorType(err error) string {
	if err == nil || err == client.ErrNotFound { //nolint:errorlint // a miss is bare; a batch that wraps one may hold failures too
		return ""
	}
	for _, known := range errorTypes {
		if errors.Is(err, known.err) {
			return known.name
		}
	}
	network, isNetwork := errors.AsType[net.Error](err)
	switch {
	case isNetwork && network.Timeout():
		return "timeout"
	case isNetwork:
		return "network"
	case errors.As(err, new(*client.DecodeError)):
		return "decode"
	case errors.As(err, new(redis.Error)):
		return "server"
	case errors.Is(err, lock.ErrNotAcquired):
		return ""
	}
	return "other"
}
