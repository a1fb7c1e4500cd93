// Package binding is the inside of a client.Handle: a key, its client, and the options that
// go with each request. Its fields are hidden, because every handle embeds one.
package binding

import (
	"fmt"
	"strconv"

	"github.com/rediskit/rediskit/internal/engine"
)

// Binding ties a key to a client. Its Set methods are for a copy that nobody shares yet.
type Binding struct {
	client *engine.Client
	key    string
	expiry engine.Expiry
	faults *faults // nil if there are none
	parts  int32
	fresh  bool
}

// New binds the key name, under c's prefix.
func New(c *engine.Client, name string) Binding {
	return Binding{client: c, key: c.Prefix() + name}
}

// Client returns the client that b was made with.
func (b *Binding) Client() *engine.Client { return b.client }

// Key returns the full name of the key.
func (b *Binding) Key() string { return b.key }

// WithKey returns a binding like b for another key, which is given in full.
func (b *Binding) WithKey(key string) *Binding {
	other := *b
	other.key = key
	other.parts = 0
	return &other
}

// SetFresh makes every request of b Fresh, in the engine's sense.
func (b *Binding) SetFresh() { b.fresh = true }

// SetParts says that b's data lies in n further keys. Delete, Expire and their like then
// reach all of them.
func (b *Binding) SetParts(n int) { b.parts = int32(n) }

// Parts returns the number of further keys.
func (b *Binding) Parts() int { return int(b.parts) }

// Part returns the binding of part number i. The names are a stored format.
func (b *Binding) Part(i int) *Binding {
	return b.WithKey(b.key + ":" + strconv.Itoa(i) + "/" + strconv.Itoa(b.Parts()))
}

// Request returns "command key args…", without b's expiry and whatever its options.
func (b *Binding) Request(name string, effect engine.Effect, command any, args []any) *engine.Request {
	return &engine.Request{Name: name, Effect: effect, Command: command, Key: b.key, Args: args, Fresh: b.fresh}
}

// CheckTogether refuses a key that one command cannot name beside b's.
func (b *Binding) CheckTogether(other *Binding) error {
	conn := b.client.Conn()
	if !conn.Same(other.client.Conn()) {
		return fmt.Errorf("%w: one of the handles belongs to another connection", engine.ErrInvalid)
	}
	if !conn.Together(b.key, other.key) {
		return engine.ErrKeysApart
	}
	return nil
}
