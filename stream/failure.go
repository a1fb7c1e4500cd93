package stream

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
)

// What this package reports to the client's observer. For the events of an entry,
// client.Event.Err is an [*EntryError].
const (
	// EntryFailed reports a try that ended in an error or a panic, or whose entry did not decode.
	EntryFailed client.EventKind = "stream_entry_failed"
	// EntrySetAside reports an entry that has used up its tries, and is now in [Stream.SetAside].
	EntrySetAside client.EventKind = "stream_entry_set_aside"
	// EntryLost reports an entry that was delivered to a group, and was trimmed or removed
	// before anybody acknowledged it.
	EntryLost client.EventKind = "stream_entry_lost"
	// Interrupted reports a failure that Consume, Follow or a subscription will get over by
	// itself, such as a broken connection or a group that has vanished.
	Interrupted client.EventKind = "stream_interrupted"
)

// EntryError says what has gone wrong with an entry in a group.
type EntryError struct {
	Group string
	ID    string
	// Tries is how often the group has tried the entry.
	Tries int
	// Err is the cause, such as the handler's error.
	Err error
}

func (e *EntryError) Error() string {
	return fmt.Sprintf("entry %s, after %d tries: %v", e.ID, e.Tries, e.Err)
}

// Unwrap returns the cause.
func (e *EntryError) Unwrap() error { return e.Err }

var (
	errRemoved   = errors.New("it was trimmed or removed before it was acknowledged")
	errAbandoned = errors.New("its last try was never finished")
	errExited    = errors.New("the handler has ended its goroutine")
	errStalled   = errors.New("the server has not answered within the grace, so entries may stay pending until they are claimed")
	errNoGroup   = errors.New("the group is missing, and is made anew")
)

func named(ctx context.Context, h *client.Handle, name string, err error) error {
	return handle.Client(h).Named(ctx, name, h.Key(), err)
}

// notify tells the observer. It may run on a goroutine of the library, where nobody could
// recover the observer's panic.
func notify(ctx context.Context, h *client.Handle, kind client.EventKind, err error) {
	_ = engine.Recovering(func() error {
		handle.Client(h).Notify(ctx, client.Event{Kind: kind, Key: h.Key(), Err: err})
		return nil
	})
}

// permanent reports whether err will stay until somebody changes the program or the server.
func permanent(err error) bool {
	sentinels := []error{client.ErrClosed, redis.ErrClosed, client.ErrInvalid, client.ErrWrongType, client.ErrUnsupported}
	return slices.ContainsFunc(sentinels, func(sentinel error) bool { return errors.Is(err, sentinel) }) ||
		saysAny(err, "NOPERM", "NOAUTH", "WRONGPASS", "ACL failure in script", "The user executing the script")
}

// groupMissing reports whether the server says that the group, or its stream, does not exist.
func groupMissing(err error) bool {
	return errors.Is(err, client.ErrNotFound) || saysAny(err, "NOGROUP", "no longer exists", "requires the key to exist")
}

func saysAny(err error, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return engine.Says(err, text) })
}

// pause waits after a failure that so many others have come before, or until ctx ends.
func pause(ctx context.Context, failures int) {
	wait := 10 * time.Millisecond << min(failures, 6)
	_ = engine.Sleep(ctx, wait+rand.N(wait/2))
}
