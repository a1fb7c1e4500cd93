package engine

import (
	"crypto/sha1"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
)

// Script is a Lua script. The executor sends its digest, and its source where
// a server may not have it.
type Script struct {
	source, digest any // boxed once, not for each request
	errors         map[string]error
	instead        func(r *Request, err error) *Request
	user           bool
}

var commentOrIndent = regexp.MustCompile(`(?m)^[ \t]*(--.*)?`)

// NewScript joins parts into one of the library's scripts. Comment lines are
// left out, because a pipeline sends the whole source.
func NewScript(parts ...string) *Script {
	return newScript(commentOrIndent.ReplaceAllString(strings.Join(parts, ""), ""))
}

// NewUserScript takes a user's source as it is.
func NewUserScript(source string) *Script {
	s := newScript(source)
	s.user = true
	return s
}

func newScript(source string) *Script {
	sum := sha1.Sum([]byte(source))
	return &Script{source: source, digest: hex.EncodeToString(sum[:])}
}

// Failing declares the errors for which the script's own error codes stand.
func (s *Script) Failing(codes map[string]error) *Script {
	s.errors = codes
	return s
}

// Instead declares a function that may replace a failed call of the script. It returns
// a request if err shows that r did nothing and that request can, and otherwise nil.
func (s *Script) Instead(replace func(r *Request, err error) *Request) *Script {
	s.instead = replace
	return s
}

// Request calls the script. It is routed by the first key. Callers may append
// spare further arguments without an allocation.
func (s *Script) Request(name string, effect Effect, keys []string, spare int, argv ...any) *Request {
	r := NewRequest(name, "", effect, 3+len(keys)+len(argv)+spare)
	r.Script, r.Args = s, append(r.Args, "evalsha", s.digest, len(keys))
	for _, key := range keys {
		r.Args = append(r.Args, key)
	}
	if len(keys) > 0 {
		r.Key = keys[0]
		r.SetOthers(4, len(r.Args))
	}
	r.Args = append(r.Args, argv...)
	return r
}

// inline turns the arguments of an EVALSHA into those of an EVAL.
func (s *Script) inline(args []any) []any {
	args = slices.Clone(args)
	args[0], args[1] = "eval", s.source
	return args
}
