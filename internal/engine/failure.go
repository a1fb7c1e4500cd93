package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/redis/go-redis/v9"
)

// A fate is what an error reveals about the command that met it.
type fate uint8

const (
	rejected fate = iota // it failed for good, and the error is the whole truth
	refused              // it certainly did not run, and may work later
	lost                 // the connection failed: it may have run
	obscured             // a hook or the context intervened: it may have run
)

// refusals are the replies by which a server declines to run a command for
// now: the code, and words from the text that servers send with it.
var refusals = [...]struct{ code, words string }{
	{"LOADING", "dataset in memory"},
	{"TRYAGAIN", "during rehashing"},
	{"CLUSTERDOWN", "cluster is down"},
	{"MASTERDOWN", "Link with MASTER"},
	{"READONLY", "read only"},
	{"NOREPLICAS", "Not enough good"},
	{"max number of clients", "reached"},
}

// fateOf judges err. A user's script can return any code after it has written,
// so for one, only the server's own wording counts as a refusal.
func fateOf(err error, userScript bool) fate {
	if text, ok := serverText(err); ok {
		for _, r := range refusals {
			if redis.HasErrorPrefix(err, r.code) && (!userScript || strings.Contains(text, r.words)) {
				return refused
			}
		}
		// Redis 6.2 buries this one in the error of a script. Redirects surface
		// when go-redis has run out of them.
		if strings.Contains(text, "-READONLY You can't write") || !userScript && redirected(err) {
			return refused
		}
		return rejected
	}
	_, network := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, redis.ErrClosed):
		return rejected
	case unreachable(err), errors.Is(err, redis.ErrPoolTimeout), errors.Is(err, redis.ErrPoolExhausted),
		errors.Is(err, redis.ErrClusterTopologyUnhealthy), strings.HasSuffix(err.Error(), "all ring shards are down"):
		return refused
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return obscured
	case network, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return lost
	}
	return obscured
}

// Transient reports whether err may pass by itself: a broken connection, or a
// server that is not ready.
func Transient(err error) bool {
	f := fateOf(err, false)
	return f == refused || f == lost
}

func serverText(err error) (string, bool) {
	if reply, ok := errors.AsType[redis.Error](err); ok {
		return reply.Error(), true
	}
	return "", false
}

// Says reports whether err is a server's reply that contains words. Errors
// from inside a script carry their code mid-text on some servers.
func Says(err error, words string) bool {
	text, _ := serverText(err)
	return strings.Contains(text, words)
}

func unreachable(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

func redirected(err error) bool {
	_, moved := redis.IsMovedError(err)
	_, ask := redis.IsAskError(err)
	return moved || ask
}

func unknownCommand(err error) bool {
	return Says(err, "nknown command") || Says(err, "Unknown Redis command")
}

// introduced names the Redis version that brought each command which a
// supported server may lack.
var introduced = map[string]string{
	"hexpire": "7.4", "hpexpire": "7.4", "hpttl": "7.4", "hpersist": "7.4",
	"bitfield": "3.2", "zdiffstore": "6.2", "geohash": "3.2", "geosearchstore": "6.2",
}

// explain adds to the error of r the sentinel that callers test for.
func explain(r *Request, err error) error {
	if r.Script != nil {
		for code, sentinel := range r.Script.errors {
			if Says(err, code) {
				return sentinel
			}
		}
	}
	switch {
	case errors.Is(err, redis.ErrClosed):
		return fmt.Errorf("%w: %w", ErrClosed, err)
	case Says(err, "WRONGTYPE"):
		return fmt.Errorf("%w: %w", ErrWrongType, err)
	case Says(err, "no such key"), Says(err, "index out of range"), Says(err, "could not decode requested zset member"),
		Says(err, "member ") && Says(err, " does not exist"):
		return fmt.Errorf("%w: %w", ErrNotFound, err)
	case Says(err, "would overflow"), Says(err, "would produce NaN or Infinity"):
		return fmt.Errorf("%w: %w", ErrOverflow, err)
	case Says(err, "CROSSSLOT"):
		return fmt.Errorf("%w: %w", ErrCrossSlot, err)
	case unknownCommand(err):
		for _, arg := range r.Args {
			if name, _ := arg.(string); introduced[name] != "" {
				return fmt.Errorf("%w: %s needs Redis %s: %w", ErrUnsupported, strings.ToUpper(name), introduced[name], err)
			}
		}
		return fmt.Errorf("%w: %w", ErrUnsupported, err)
	}
	return err
}
