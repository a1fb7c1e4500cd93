package engine

import (
	_ "embed"
	"slices"
	"time"
)

// ExpiryMode says what a write does to the expiry of its key.
type ExpiryMode uint8

// The modes.
const (
	Plain  ExpiryMode = iota // what the plain command does
	Renew                    // a new TTL at each write
	IfNone                   // a TTL only where there is none
	Until                    // a fixed deadline
	Keep                     // no change, even where the plain command drops it
)

var modeWords = [...]any{Plain: "", Renew: "renew", IfNone: "ifnone", Until: "until", Keep: "keep"}

// word returns the mode as expire.lua reads it.
func (m ExpiryMode) word() any { return modeWords[m] }

// Expiry is the rule that a write applies to its key, in the same step. It stays data until
// the command is sent, so that writes which have one can still merge.
type Expiry struct {
	Mode   ExpiryMode
	Millis int64 // the TTL, or for Until the Unix time
}

// past reports whether the key is gone again as soon as it is written.
func (e Expiry) past() bool { return e.Mode == Until && e.Millis <= time.Now().UnixMilli() }

var (
	//go:embed expire.lua
	expireLua string
	//go:embed wrote.lua
	wroteLua string
	//go:embed expiring.lua
	expiringLua string

	expiringScript = NewExpiringScript(wroteLua, expiringLua)
)

// needsExpiryScript reports whether r is a command that cannot apply its expiry by itself.
func (r *Request) needsExpiryScript() bool {
	switch {
	case r.Expiry.Mode == Plain, r.Script != nil, r.TakesExpiry:
		return false
	case r.Expiry.Mode == Keep:
		return len(r.Others) > 0 // only these replace their key
	}
	return true
}

// appendExpiryOptions appends the words by which a command such as SET applies r's expiry.
func (r *Request) appendExpiryOptions(words []any) []any {
	switch {
	case !r.TakesExpiry || r.Expiry.Mode == Plain:
		return words
	case r.Expiry.Mode == Keep:
		return append(words, "keepttl")
	case r.Expiry.Mode == Until:
		return append(words, "pxat", r.Expiry.Millis)
	}
	return append(words, "px", r.Expiry.Millis)
}

// appendWrapped appends r's command as expiring.lua takes it.
func (r *Request) appendWrapped(words []any) []any {
	if !r.KeysInArgs {
		for n := range 1 + len(r.Others) {
			words = append(words, 1+n)
		}
		words = append(words, r.Command)
		for range 1 + len(r.Others) {
			words = append(words, "")
		}
		return append(words, r.Args...)
	}
	for n := range 1 + len(r.Others) {
		words = append(words, 1+slices.Index(r.Args, any(KeyRef(n))))
	}
	words = append(words, r.Command)
	for _, arg := range r.Args {
		if _, ok := arg.(KeyRef); ok {
			arg = ""
		}
		words = append(words, arg)
	}
	return words
}
