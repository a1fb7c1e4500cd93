package lock

import (
	"errors"
	"fmt"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

var (
	// ErrNotAcquired means that somebody else holds the lock, or is ahead in its
	// queue. After a wait, the error matches the context's too.
	ErrNotAcquired = errors.New("the lock was not acquired")
	// ErrReentered means that the context of a wait holds what it waits for, so that
	// the wait might never end. It is a client.ErrInvalid.
	ErrReentered = engine.Invalid("the context already holds this lock, which is not re-entrant")
	// ErrNotReplicated means that too few replicas confirmed an acquire or extension.
	ErrNotReplicated = errors.New("too few replicas have confirmed the lock")
	// ErrNotHeld means that a lease has ended. It is ErrLost or ErrReleased.
	ErrNotHeld = errors.New("the lock is not held")
	// ErrLost is the cause of a lease that ended without Unlock.
	ErrLost = fmt.Errorf("%w: it was lost", ErrNotHeld)
	// ErrReleased is the cause of a lease that Unlock ended.
	ErrReleased = fmt.Errorf("%w: it was released", ErrNotHeld)
)

var (
	errTaken  = fmt.Errorf("%w: its key is gone, or has another holder", ErrLost)
	errClosed = fmt.Errorf("%w: its client is %w", ErrLost, client.ErrClosed)
)
