// Package scan iterates over hashes, sets, sorted sets and keys without blocking
// the server, and groups and ranks what it finds.
//
// The iterators are lazy and can be ranged over again. Each yields every element
// that exists for the whole scan exactly once, or ends with an error. It holds no
// connection while the loop works, and unless the client has an interceptor, it fetches
// the next page meanwhile.
//
// A cursor means nothing to another server, so each page comes with the server's name, from a
// small script. After a failover or a restart the scan starts over, and drops what it has
// yielded. For a user who may not run scripts it cannot notice that, like go-redis's iterator.
//
// The handles of package bound have typed Scan methods over these functions.
package scan

import (
	"context"
	"iter"
	"strconv"
	"strings"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

// Options tune a scan.
type Options struct {
	// Match is a glob that fields, members or key names must match; see [Escape].
	// The default matches all.
	Match string
	// Count is how many elements the server looks at for a page. The default is 1000.
	Count int
	// Type limits [Keys] to one type, such as "hash". The default is all types.
	Type string
	// AllowRepeats keeps memory constant. By default a scan spends about 16 bytes
	// an element on dropping those that the server sends twice.
	AllowRepeats bool
	// SkipUndecodable makes a handle's Scan leave out what its codec cannot read.
	// By default that ends the scan with a client.DecodeError.
	SkipUndecodable bool
	// Progress, if set, is called each time the loop has consumed a whole page.
	Progress func(Progress)
	// From resumes an earlier scan with the same key and options. Elements of that
	// scan may come again; all of them do if the server has changed or restarted.
	From Cursor
}

// Progress says how far a scan has come.
type Progress struct {
	Elements int64  // how many it has yielded
	Cursor   Cursor // for Options.From; it follows what was consumed, not fetched
}

// Entry is a field of a hash and its value.
type Entry[V any] struct {
	Field string
	Value V
}

// Scored is a member of a sorted set and its score.
type Scored[T any] struct {
	Member T
	Score  float64
}

// Hash iterates over the hash called name (HSCAN). A missing key is empty.
func Hash(ctx context.Context, c *client.Client, name string, o Options) iter.Seq2[Entry[string], error] {
	return elements(ctx, ofKey(c, "scan.Hash", "hscan", name, 2, o), func(e []string) (Entry[string], error) {
		return Entry[string]{e[0], e[1]}, nil
	})
}

// Set iterates over the set called name (SSCAN). A missing key is empty.
func Set(ctx context.Context, c *client.Client, name string, o Options) iter.Seq2[string, error] {
	return elements(ctx, ofKey(c, "scan.Set", "sscan", name, 1, o), func(e []string) (string, error) {
		return e[0], nil
	})
}

// SortedSet iterates over the sorted set called name, in no order (ZSCAN). A
// missing key is empty.
func SortedSet(ctx context.Context, c *client.Client, name string, o Options) iter.Seq2[Scored[string], error] {
	return elements(ctx, ofKey(c, "scan.SortedSet", "zscan", name, 2, o), func(e []string) (Scored[string], error) {
		score, err := strconv.ParseFloat(e[1], 64)
		if err != nil {
			err = &client.DecodeError{Data: e[1], Err: err}
		}
		return Scored[string]{e[0], score}, err
	})
}

func ofKey(c *client.Client, op, command, name string, width int, o Options) *scanner {
	s := &scanner{client: (*engine.Client)(c), op: op, key: c.Key(name), command: command, ofKey: true, width: width, options: o}
	s.walk = func(ctx context.Context, w *walk) error {
		if o.Type != "" {
			return engine.Invalid("Options.Type applies only to Keys")
		}
		return w.visit(ctx, node{client: s.client})
	}
	return s
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)

// Escape returns the glob that matches exactly s, for use within Options.Match.
func Escape(s string) string { return globEscaper.Replace(s) }
