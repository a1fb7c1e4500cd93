package bloom

import (
	"math/bits"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// This file says how calls for one item each share a command, in a batch or through Auto.

// itemMerges has the merge of a script for one item, by the bits.Len of its number of other keys.
// Each item may visit every key, so the more they are, the fewer items share a script.
type itemMerges [11]engine.Merge // a Rolling names at most 2*(maxKeep+1) periods

// mergedVisits keeps a merged script to a few milliseconds.
const mergedVisits = 2048

func (m *itemMerges) of(d handle.Draft) *engine.Merge { return &m[bits.Len(uint(len(d.Others)))] }

// mergeItems merges scripts whose digest is the argument at digestAt. Only the item can follow it.
func mergeItems(digestAt int, alike func(a, b *engine.Request) bool) *itemMerges {
	join := func(members []*engine.Call) engine.Merged {
		r := *members[0].Request
		r.Args = append(make([]any, 0, digestAt+1+len(members)), r.Args[:digestAt+1]...)
		digests := make([]byte, 0, len(members)*digestBytes)
		for _, member := range members {
			digests = append(digests, member.Args[digestAt].(string)...)
			r.Args = append(r.Args, member.Args[digestAt+1:]...)
		}
		r.Args[digestAt] = digests
		return engine.Merged{Request: &r, Split: splitFlags(members)}
	}
	var merges itemMerges
	for n := range merges {
		merges[n] = engine.Merge{Limit: (digestAt + 3) * min(mergedVisits>>n, scriptItems), Alike: alike, Join: join}
	}
	return &merges
}

// sameForm reports whether two calls of a script both have their item's bytes, or neither.
func sameForm(a, b *engine.Request) bool { return len(a.Args) == len(b.Args) }

// splitFlags gives each member the reply that a script has for one item.
func splitFlags(members []*engine.Call) func(r, _ any) bool {
	return func(r, _ any) bool {
		flags, err := flagsOf(r, len(members))
		if err != nil {
			for _, member := range members {
				member.Err = err
			}
			return false
		}
		kind := r.(string)[0]
		if kind == hasGrown {
			kind = isBitmap
		}
		replies := [...]any{string([]byte{kind, 0}), string([]byte{kind, yes}), string([]byte{kind, noRoom})}
		for i, member := range members {
			member.Reply = replies[min(flags[i], noRoom)]
		}
		members[0].Reply = r.(string)[:2] // it alone reports growth
		return false
	}
}

// servesToo reports whether the add a leaves its period as b would: as the same kind of filter,
// and for at least as long. See rolling.lua for the arguments.
func servesToo(a, b *engine.Request) bool {
	const former, lifetime, backend, blank = 1, 2, 3, 4
	withoutID := func(r *engine.Request) string { return r.Args[blank].(string)[layersAt:] }
	return a.Args[former] == b.Args[former] && a.Args[lifetime].(int64) >= b.Args[lifetime].(int64) &&
		a.Args[backend] == b.Args[backend] && withoutID(a) == withoutID(b)
}

var mergeExists = &engine.Merge{Limit: 2 * nativeItems, Join: func(members []*engine.Call) engine.Merged {
	return engine.Merged{Request: joinItems(members, 1), Split: splitFlags(members)}
}}

var mergeInserts = &engine.Merge{Limit: 4 * nativeItems, Join: func(members []*engine.Call) engine.Merged {
	return engine.Merged{Request: joinItems(members, 1), Split: func(r, _ any) bool {
		answers, _ := r.([]any)
		for i, member := range members {
			if i < len(answers) {
				member.Reply = answers[i]
			} else { // RedisBloom stops at the first item that does not fit
				member.SendAlone()
			}
		}
		return false
	}}
}}

// joinItems merges requests that differ only in their last width arguments.
func joinItems(members []*engine.Call, width int) *engine.Request {
	r := *members[0].Request
	common := len(r.Args) - width
	r.Args = append(make([]any, 0, common+width*len(members)), r.Args[:common]...)
	for _, member := range members {
		r.Args = append(r.Args, member.Args[common:]...)
	}
	return &r
}

// mergeSketchItems merges the calls of one command, whose item is their last width arguments.
func mergeSketchItems(width int) *engine.Merge {
	return &engine.Merge{Limit: 3 * sketchItems, Join: func(members []*engine.Call) engine.Merged {
		return engine.Merged{Request: joinItems(members, width), Split: func(r, _ any) bool {
			results, err := reply.Tuple(r, len(members))
			for i, member := range members {
				member.Err = err
				if err == nil {
					member.Reply = results[i : i+1]
				}
			}
			return false
		}}
	}}
}
