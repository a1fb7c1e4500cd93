package engine

import (
	"crypto/sha1"
	"encoding/hex"
	"regexp"
	"strings"
)

// Script is a Lua script. The engine sends its digest, and its source where a server may
// not have it.
type Script struct {
	source, digest any
	takesExpiry    bool
	errors         map[string]error
}

var commentOrIndent = regexp.MustCompile(`(?m)^[ \t]*(--.*)?`)

// NewScript joins parts into one of the library's scripts. Comment lines are left out,
// because a pipeline sends the whole source.
func NewScript(parts ...string) *Script {
	return NewVerbatimScript(commentOrIndent.ReplaceAllString(strings.Join(parts, ""), ""))
}

// NewExpiringScript is like NewScript, for a script that writes. It can call the functions
// of expire.lua, and gets the request's expiry as ARGV[1] and ARGV[2], before its Args.
func NewExpiringScript(parts ...string) *Script {
	s := NewScript(append([]string{expireLua}, parts...)...)
	s.takesExpiry = true
	return s
}

// NewVerbatimScript takes a user's source as it is.
func NewVerbatimScript(source string) *Script {
	sum := sha1.Sum([]byte(source))
	return &Script{source: source, digest: hex.EncodeToString(sum[:])}
}

// Failing declares the errors for which the script's own error codes stand.
func (s *Script) Failing(codes map[string]error) *Script {
	s.errors = codes
	return s
}

// Request calls the script, routed by the first of its keys.
func (s *Script) Request(name string, effect Effect, keys []string, args ...any) *Request {
	r := &Request{Name: name, Script: s, Effect: effect, Args: args}
	if len(keys) == 0 {
		r.KeysInArgs = true
		return r
	}
	r.Key, r.Others = keys[0], keys[1:]
	return r
}
