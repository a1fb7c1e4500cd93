package bloom

import (
	"context"
	"fmt"
	"slices"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// action is adding or looking up.
type action struct {
	name   string
	add    bool
	effect engine.Effect
	merge  *engine.Merge
}

var (
	adding   = &action{"bloom.Add", true, engine.SameData, mergeItems()}
	looking  = &action{"bloom.Contains", false, engine.Read, mergeItems()}
	building = &action{"bloom.Build", true, engine.Guarded, nil}
)

// scriptItems is the most items in one script. Each may visit every layer.
const scriptItems = 256

// tripItems is about how many items of scripts go in one round trip.
const tripItems = 1000

// The first byte of a script's reply, and the flags after it.
const (
	isNative, hasGrown, areBlocks = 1, 2, 3
	yes, noRoom                   = 1, 2
)

// mergeItems merges requests for one item each, whose last arguments are its digest and its bytes.
func mergeItems() *engine.Merge {
	return &engine.Merge{Limit: 4 * scriptItems, Join: func(members []*engine.Call) engine.Merged {
		r := *members[0].Request
		shared := len(r.Args) - 2
		digests, items := make([]byte, 0, len(members)*digestBytes), make([]any, len(members))
		for i, member := range members {
			digests = append(digests, member.Args[shared].(string)...)
			items[i] = member.Args[shared+1]
		}
		r.Args = slices.Concat(r.Args[:shared], []any{digests}, items)
		return engine.Merged{Request: &r, Split: func(r, _ any) bool {
			flags, err := flagsOf(r, len(members))
			for i, member := range members {
				switch {
				case err != nil:
					member.Err = err
				case i == 0: // it reports any growth
					member.Reply = r.(string)[:2]
				default:
					member.Reply = plainReplies[min(flags[i], noRoom)]
				}
			}
			return false
		}}
	}}
}

var plainReplies = [...]any{"\x00\x00", "\x00\x01", "\x00\x02"}

// job is an action on one key.
type job struct {
	*action
	handle   *client.Handle
	id       string // if set, the creation that the key must hold
	prepaid  int    // if set, the layer in which room is reserved
	onClient bool   // a lookup fetches blocks
}

// draft calls items.lua. Its last arguments are the digests and the items.
func (j job) draft(digests any, items ...any) handle.Draft {
	var mode any = j.add
	if j.onClient {
		mode = 2
	}
	d := handle.Script(j.handle, j.name, j.effect, itemsScript, append([]any{mode, j.id, j.prepaid, digests}, items...)...)
	d.FollowUp = withStaging
	return d
}

// withStaging names the staging key too, once the script has asked for it. A call
// with two keys is refused for as long as their slot migrates, so it is not the rule.
func withStaging(r *engine.Request, _ any, err error) *engine.Request {
	if err == nil || !engine.Says(err, "STAGED") || len(r.Others) > 0 {
		return nil
	}
	both := *r
	both.Others = []string{stagingKey(r.Key)}
	return &both
}

func (j job) single(d digest, data string) client.Op[bool] {
	var buffer [digestBytes]byte
	draft := j.draft(string(d.appendTo(buffer[:0])), data)
	return singleOp(j.handle, j.action, draft)
}

func singleOp(h *client.Handle, a *action, d handle.Draft) client.Op[bool] {
	d.Merge = a.merge
	if !a.add {
		return handle.Op(d, decodeSingle)
	}
	c, key := handle.Client(h), h.Key()
	return handle.Op(d, func(r any) (bool, error) {
		noteGrowth(context.Background(), c, key, r)
		return decodeSingle(r)
	})
}

func decodeSingle(r any) (bool, error) {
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

func noteGrowth(ctx context.Context, c *engine.Client, key string, r any) {
	if all, _ := r.(string); all != "" && all[0] == hasGrown {
		c.Notify(ctx, client.Event{Kind: client.FilterGrew, Key: key})
	}
}

// scripted sends the items whose indexes are given through a script, size at a
// time, and sets their flags. Without raw, it leaves their bytes out. It reports
// whether the filter is native.
func scripted(
	ctx context.Context, h *client.Handle, b *batch, indexes []int32, size int, raw bool,
	draft func(digests any, items ...any) handle.Draft,
) (native bool, err error) {
	c, full := handle.Client(h), false
	err = handle.RunAll(ctx, h, 1+tripItems/size, handle.Map(slices.Chunk(indexes, size), func(chunk []int32) client.Op[struct{}] {
		var items []any
		digests, wire := make([]digest, len(chunk)), make([]byte, 0, len(chunk)*digestBytes)
		for n, i := range chunk {
			digests[n] = digestOf(b.data[i])
			if wire = digests[n].appendTo(wire); raw {
				items = append(items, b.data[i])
			}
		}
		return handle.Op(draft(wire, items...), func(r any) (struct{}, error) {
			all, _ := r.(string)
			if all != "" && all[0] == areBlocks {
				return struct{}{}, b.testBlocks(chunk, digests, all[1:])
			}
			flags, err := flagsOf(r, len(chunk))
			for n := range len(flags) {
				b.flags[chunk[n]], full = flags[n] == yes, full || flags[n] == noRoom
			}
			native = err == nil && all[0] == isNative
			noteGrowth(ctx, c, h.Key(), r)
			return struct{}{}, err
		})
	}), nil)
	if err == nil && full {
		err = ErrFull
	}
	return native, err
}
