package engine

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// Effect says what a second run of a request would do, and so whether it may be sent
// again after its reply was lost.
type Effect uint8

const (
	// Once is a write that a second run would apply again.
	Once Effect = iota
	// SameData is a write whose second run leaves the same data, and answers differently.
	// It counts as Once, or as Idempotent where nobody asks for the answer.
	SameData
	// Idempotent is a write whose second run changes neither data nor result. It is not
	// sent again after a timeout: the first attempt may yet arrive, and undo a later write.
	Idempotent
	// Guarded is an Idempotent write that does no harm if it arrives late, as when it carries
	// a token that the server checks.
	Guarded
	// Read changes nothing.
	Read
)

// Request is one command, with all that the engine must know to send it safely. Sending
// does not change it: the words are put together anew for each attempt, because hooks
// edit them in place.
type Request struct {
	Name string // the operation, as errors and interceptors name it
	Err  error  // why it must not be sent

	Command any     // its first word, a string constant; nil for a script
	Script  *Script // in place of a Command
	Key     string  // go-redis routes it by this key, which gets the Expiry
	Others  []string
	Args    []any // what follows the keys: only strings, numbers and bytes that nobody changes
	Expiry  Expiry

	Merge    *Merge   // set when it can share a command with its like
	Reader   Reader   // nil for a generic reply
	FollowUp FollowUp // set when an answer may call for another request

	Effect Effect
	Traits
}

// Traits are the ways in which a request can be unusual.
type Traits struct {
	// KeysInArgs says that the keys do not follow the Command. Args then has a [KeyRef]
	// wherever one belongs. A script that has it takes no keys.
	KeysInArgs bool
	// TakesExpiry says that the Command ends in the options PX, PXAT and KEEPTTL.
	TakesExpiry bool
	// Fresh keeps it from go-redis's cache, and from a Ring shard that stands in for another.
	Fresh bool
	// Alone says that it may block, so that it never shares a round trip with other callers.
	Alone bool
	// Opaque says that its keys are unknown.
	Opaque bool
	// Foreign says that a user wrote it, so that its errors can say anything.
	Foreign bool
}

// KeyRef stands in Args for a key: 0 for the Key, and n for the nth of the Others.
type KeyRef uint16

// A Reader makes a typed go-redis command, which is then also the reply. As with a
// generic reply, a miss is nil.
type Reader func(ctx context.Context, words []any) redis.Cmder

// A FollowUp returns the request to send in place of r, if the reply or error shows that r
// has done nothing and that this one can. Otherwise it returns nil. Where the order of a
// batch forbids a second request, the first outcome stands.
type FollowUp func(r *Request, reply any, err error) *Request

// scripted reports whether r goes to the server as a script.
func (r *Request) scripted() bool { return r.script() != nil }

func (r *Request) script() *Script {
	if r.needsExpiryScript() {
		return expiringScript
	}
	return r.Script
}

func (r *Request) key(ref KeyRef) string {
	if ref == 0 {
		return r.Key
	}
	return r.Others[ref-1]
}

// Size estimates the bytes that r takes on the wire.
func (r *Request) Size() int {
	const framing = 16
	size := framing*(2+len(r.Others)+len(r.Args)) + len(r.Key)
	for _, key := range r.Others {
		size += len(key)
	}
	for _, arg := range r.Args {
		size += argSize(arg)
	}
	return size
}

func argSize(arg any) int {
	switch arg := arg.(type) {
	case string:
		return len(arg)
	case []byte:
		return len(arg)
	case *string:
		if arg != nil {
			return len(*arg)
		}
	}
	return 0
}

// A server that is sent more than this closes the connection, which would fail every
// command on it.
const (
	maxArgBytes     = 512 << 20
	maxCommandBytes = 1000 << 20
)

func (r *Request) checkSize() error {
	size := r.Size()
	if size <= maxArgBytes {
		return nil
	}
	largest := len(r.Key)
	for _, arg := range r.Args {
		largest = max(largest, argSize(arg))
	}
	if largest > maxArgBytes || size > maxCommandBytes {
		return Invalid("the command has %d bytes; Redis takes at most 512 MiB in one value, and 1000 MiB in all", size)
	}
	return nil
}

// Check refuses r if err is not nil. The first reason stands.
func (r *Request) Check(err error) {
	if r.Err == nil {
		r.Err = err
	}
}
