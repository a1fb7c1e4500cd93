package engine

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/redis/go-redis/v9"
)

// A failureKind is what an error reveals about the command that met it.
type failureKind uint8

const (
	failed      failureKind = iota // it failed for good, and the error is the whole truth
	notRun                         // it certainly did not run, and may work later
	cut                            // its connection closed: it may have run
	timedOut                       // no reply came in time: it may have run, or may still
	interrupted                    // a hook or the context intervened: it may have run
)

// mayHaveRun reports whether the error leaves the outcome open.
func (k failureKind) mayHaveRun() bool { return k != failed && k != notRun }

// notRunReplies are the replies by which a server declines to run a command for now: the
// code, and words from the text that servers send with it.
var notRunReplies = [...]struct{ code, words string }{
	{"LOADING", "dataset in memory"},
	{"TRYAGAIN", "during rehashing"},
	{"CLUSTERDOWN", "cluster is down"},
	{"MASTERDOWN", "Link with MASTER"},
	{"READONLY", "read only"},
	{"NOREPLICAS", "Not enough good"},
	{"max number of clients", "reached"},
}

// kindOf judges err. A foreign script can return any code after it has written, so for one,
// only the server's own wording shows that it did not run.
func kindOf(err error, foreign bool) failureKind {
	if text, ok := serverText(err); ok {
		return kindOfReply(err, text, foreign)
	}
	network, isNetwork := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, redis.ErrClosed):
		return failed
	case unreachable(err), errors.Is(err, errSendAlone),
		errors.Is(err, redis.ErrPoolTimeout), errors.Is(err, redis.ErrPoolExhausted),
		errors.Is(err, redis.ErrClusterTopologyUnhealthy), strings.HasSuffix(err.Error(), "all ring shards are down"):
		return notRun
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return interrupted
	case isNetwork && network.Timeout():
		return timedOut
	case isNetwork, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return cut
	}
	return interrupted
}

func kindOfReply(err error, text string, foreign bool) failureKind {
	if wroteWithoutExpiry(err) {
		return failed
	}
	for _, r := range notRunReplies {
		if redis.HasErrorPrefix(err, r.code) && (!foreign || strings.Contains(text, r.words)) {
			return notRun
		}
	}
	// Redis 6.2 buries this one in the error of a script. Redirects surface when go-redis
	// has run out of them.
	if strings.Contains(text, "-READONLY You can't write") || !foreign && redirected(err) {
		return notRun
	}
	return failed
}

// Transient reports whether err may pass by itself: a broken connection, or a server that
// is not ready.
func Transient(err error) bool {
	kind := kindOf(err, false)
	return kind == notRun || kind == cut || kind == timedOut
}

func serverText(err error) (string, bool) {
	if reply, ok := errors.AsType[redis.Error](err); ok {
		return reply.Error(), true
	}
	return "", false
}

// Says reports whether err is a server's reply that contains words. Errors from inside a
// script carry their code mid-text on some servers.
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

// multiRefused reports whether the server has refused to begin a transaction. It then runs the
// commands one by one, and go-redis drops their replies. Redis 6.2 has its own quotes for a name.
func multiRefused(err error) bool { return Says(err, "'multi'") || Says(err, "`multi`") }

// scriptMissing matches by text, because Valkey and Kvrocks word it their own way.
func scriptMissing(err error) bool {
	return redis.HasErrorPrefix(err, "NOSCRIPT No matching script")
}

// wroteWithoutExpiry matches the error of expire.lua, which quotes another.
func wroteWithoutExpiry(err error) bool { return Says(err, "written without its expiry") }

// mergeForbidden reports whether the server will not take a merged command of this kind.
func mergeForbidden(err error) bool { return redis.IsPermissionError(err) || unknownCommand(err) }

// refusedAsMerged reports whether a merged command has done nothing, and its members may
// fare better one by one.
func refusedAsMerged(err error) bool {
	if wroteWithoutExpiry(err) {
		return false
	}
	return errors.Is(err, errSendAlone) || mergeForbidden(err) || redis.IsTryAgainError(err) || redis.IsReadOnlyError(err) ||
		Says(err, "CROSSSLOT") || Says(err, "non local key") || Says(err, "would overflow")
}
