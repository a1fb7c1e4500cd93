package bloom

import (
	"context"
	"fmt"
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
	return handle.Op(d.Merging(j.merges.of(d)), func(r any) (bool, error) {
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
	return j.inChunks(ctx, b, size, depth, func(chunk []string, flags []bool) client.Op[bool] {
		digests, wire, items := f.encode(chunk)
		return handle.Op(draft(wire, items...), func(r any) (full bool, err error) {
			j.note(ctx, r)
			all, _ := r.(string)
			if all != "" && all[0] == areBlocks {
				return false, testBlocks(flags, digests, all[1:])
			}
			return readFlags(r, flags)
		})
	})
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
