package engine

// speller puts requests into the words that go-redis takes. Across a pipeline it shares what it
// can, which the benchmark's ops/batch cases show: one slice, and a key that repeats.
type speller struct {
	room    []any
	lastKey any
}

// maxWords is at least the number of r's words.
func (r *Request) maxWords() int {
	if r.scripted() {
		return 9 + 3*len(r.Others) + len(r.Args)
	}
	if r.TakesExpiry {
		return 4 + len(r.Others) + len(r.Args)
	}
	return 2 + len(r.Others) + len(r.Args)
}

// words returns r as a command. withSource is for a server that may not know the script.
func (s *speller) words(r *Request, withSource bool) []any {
	n := r.maxWords()
	if len(s.room) < n {
		s.room = make([]any, n)
	}
	words := s.room[:0:n]
	s.room = s.room[n:]
	if script := r.script(); script != nil {
		return s.appendScript(words, r, script, withSource)
	}
	words = append(words, r.Command)
	if !r.KeysInArgs {
		words = append(s.appendKeys(words, r), r.Args...)
		return r.appendExpiryOptions(words)
	}
	for _, arg := range r.Args {
		if ref, ok := arg.(KeyRef); ok {
			arg = r.key(ref)
		}
		words = append(words, arg)
	}
	return r.appendExpiryOptions(words)
}

func (s *speller) appendScript(words []any, r *Request, script *Script, withSource bool) []any {
	if withSource {
		words = append(words, "eval", script.source)
	} else {
		words = append(words, "evalsha", script.digest)
	}
	if r.Script != nil && r.KeysInArgs {
		words = append(words, 0)
	} else {
		words = s.appendKeys(append(words, 1+len(r.Others)), r)
	}
	if script.takesExpiry {
		words = append(words, r.Expiry.Mode.word(), r.Expiry.Millis)
	}
	if r.Script == nil {
		return r.appendWrapped(words)
	}
	return append(words, r.Args...)
}

func (s *speller) appendKeys(words []any, r *Request) []any {
	if last, ok := s.lastKey.(string); !ok || last != r.Key {
		s.lastKey = r.Key
	}
	words = append(words, s.lastKey)
	for _, key := range r.Others {
		words = append(words, key)
	}
	return words
}
