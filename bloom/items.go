package bloom

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/internal/slot"
)

const (
	scriptItems = 256  // in one script for a bitmap, where each may visit every layer
	tripItems   = 1000 // about so many of those go in one round trip
)

// The first byte of a script's reply.
const (
	isBitmap = iota
	isNative
	hasGrown
	areBlocks
	isStaged
)

// The flags that follow it, besides 0.
const yes, noRoom = 1, 2

// form says in what form a script gets its items.
type form uint8

const (
	digestsOnly form = 1 << iota // for a bitmap
	bytesOnly                    // for a native filter
	either      = digestsOnly | bytesOnly
)

// draft calls items.lua.
func (j job) draft(f form, blocks bool, digests any, items ...any) handle.Draft {
	var mode any = j.add
	if blocks {
		mode = 2
	}
	args := append(make([]any, 0, 3+len(items)), mode, j.ticket(""), digests)
	d := handle.Script(j.handle, j.name, j.effect, itemsScript, append(args, items...)...)
	switch cluster := handle.Client(j.handle).Conn().Topology == engine.Cluster; {
	case !j.add || f == digestsOnly:
	case f == bytesOnly || !cluster:
		d = d.WithHelpers(stagingRole)
	case hintFor(j.handle).load() == isBitmap:
		d.FollowUp = withStaging
	default:
		d = d.WithHelpers(stagingRole)
		d.FollowUp = withoutStaging
	}
	return d
}

// An add names the staging key in case a native Build is running. But while a slot migrates,
// a Cluster refuses a script that names a missing key beside another. So there an add leaves
// it out for a bitmap, or once it was refused.

func withoutStaging(r *engine.Request, _ any, err error) *engine.Request {
	if err == nil || !engine.Says(err, "TRYAGAIN") {
		return nil
	}
	alone := *r
	alone.Others = nil
	alone.FollowUp = withStaging
	return &alone
}

func withStaging(r *engine.Request, _ any, err error) *engine.Request {
	if err == nil || !engine.Says(err, "STAGED") {
		return nil
	}
	both := *r
	both.Others = []string{slot.Helper(r.Key, stagingRole)}
	both.FollowUp = nil
	return &both
}

// scriptOp does j for one item.
func (j job) scriptOp(f form, data string) client.Op[bool] {
	var d handle.Draft
	if f == digestsOnly {
		d = j.draft(f, false, digestOf(data).wire())
	} else {
		d = j.draft(f, false, digestOf(data).wire(), data)
	}
	return j.flagOp(d)
}

// flagOp completes the draft of a script for one item.
func (j job) flagOp(d handle.Draft) client.Op[bool] {
	return handle.Op(d.Merging(j.merge), func(r any) (bool, error) {
		j.note(context.Background(), r)
		return onlyFlag(r)
	})
}

// note learns from a script's reply what the key holds, and reports growth.
func (j job) note(ctx context.Context, r any) {
	all, _ := r.(string)
	if all == "" {
		return
	}
	hintFor(j.handle).store(all[0])
	if all[0] == hasGrown {
		j.reportGrowth(ctx)
	}
}

func (j job) reportGrowth(ctx context.Context) {
	handle.Client(j.handle).Notify(ctx, client.Event{Kind: client.FilterGrew, Key: j.handle.Key()})
}

func onlyFlag(r any) (bool, error) {
	flags, err := flagsOf(r, 1)
	if err == nil && flags[0] == noRoom {
		err = ErrFull
	}
	return err == nil && flags[0] == yes, err
}

// flagsOf checks a script's reply for n items, and returns their flags.
func flagsOf(r any, n int) (string, error) {
	all, err := reply.String(r)
	if err != nil || len(all) != 1+n {
		return "", fmt.Errorf("unexpected reply of type %T for %d items", r, n)
	}
	return all[1:], nil
}

// readFlags sets flags from a script's reply, and reports whether an item did not fit.
func readFlags(r any, flags []bool) (full bool, err error) {
	answers, err := flagsOf(r, len(flags))
	for i := range len(answers) {
		flags[i] = answers[i] == yes
	}
	return strings.IndexByte(answers, noRoom) >= 0, err
}

// mergeItems merges scripts for one item each. Their digest is the argument at digestAt, and
// only the item can follow it.
func mergeItems(digestAt int, alike func(a, b *engine.Request) bool) *engine.Merge {
	return &engine.Merge{
		Limit: (digestAt + 3) * scriptItems,
		Alike: alike,
		Join: func(members []*engine.Call) engine.Merged {
			r := *members[0].Request
			r.Args = append(make([]any, 0, digestAt+1+len(members)), r.Args[:digestAt+1]...)
			digests := make([]byte, 0, len(members)*digestBytes)
			for _, member := range members {
				digests = append(digests, member.Args[digestAt].(string)...)
				r.Args = append(r.Args, member.Args[digestAt+1:]...)
			}
			r.Args[digestAt] = digests
			return engine.Merged{Request: &r, Split: splitFlags(members)}
		},
	}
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

// byScript does j for all of b with items.lua.
func (j job) byScript(ctx context.Context, f form, b *batch) error {
	size, depth := scriptItems, 1+tripItems/scriptItems
	if f == bytesOnly {
		size, depth = nativeItems, nativeDepth
	}
	return j.inScripts(ctx, f, b, size, depth, func(digests any, items ...any) handle.Draft {
		return j.draft(f, !j.add, digests, items...)
	})
}

// inScripts sends b through scripts of size items, depth in a round trip, and sets its flags.
func (j job) inScripts(ctx context.Context, f form, b *batch, size, depth int, draft func(digests any, items ...any) handle.Draft) error {
	start := 0
	op := func(chunk []string) client.Op[bool] {
		flags := b.flags[start : start+len(chunk)]
		start += len(chunk)
		digests, wire, items := f.encode(chunk)
		return handle.Op(draft(wire, items...), func(r any) (full bool, err error) {
			j.note(ctx, r)
			all, _ := r.(string)
			if all != "" && all[0] == areBlocks {
				return false, testBlocks(flags, digests, all[1:])
			}
			return readFlags(r, flags)
		})
	}
	return j.runChunks(ctx, depth, handle.Map(slices.Chunk(b.data, size), op))
}

// testBlocks looks items up in what the Lua function blocks has returned.
func testBlocks(flags []bool, digests []digest, data string) error {
	h, err := parseHeader(data[:min(headerSize, len(data))])
	if err != nil {
		return err
	}
	data = data[headerSize:]
	for _, l := range h.plan[:h.layers] {
		if len(data) < len(digests)*int(l.blockSize) {
			return errDamaged
		}
		for i, d := range digests {
			flags[i] = holds(l, data, d) || flags[i]
			data = data[l.blockSize:]
		}
	}
	return nil
}

// runChunks runs all ops, and gives ErrFull if one has reported an item that did not fit.
func (j job) runChunks(ctx context.Context, depth int, ops iter.Seq[client.Op[bool]]) error {
	anyFull := false
	err := handle.RunAll(ctx, j.handle, depth, ops, func(full bool) { anyFull = anyFull || full })
	if err == nil && anyFull {
		return ErrFull
	}
	return err
}

// encode returns what f asks for of items: their digests, also as a script takes them, and
// their bytes.
func (f form) encode(items []string) (digests []digest, wire []byte, args []any) {
	if f&digestsOnly != 0 {
		digests = make([]digest, len(items))
		wire = make([]byte, 0, len(items)*digestBytes)
		for i, item := range items {
			digests[i] = digestOf(item)
			wire = digests[i].appendTo(wire)
		}
	}
	if f&bytesOnly != 0 {
		args = argsOf(items)
	}
	return digests, wire, args
}

// argsOf returns options and then items, as the arguments of a bulk command.
func argsOf(items []string, options ...any) []any {
	args := handle.NewBulkArgs(len(options) + len(items))
	args.Add(options...)
	for _, item := range items {
		args.AddString(item)
	}
	return args.List()
}
