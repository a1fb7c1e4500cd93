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
	adding   = &action{"bloom.Add", true, engine.Once, mergeItems()}
	looking  = &action{"bloom.Contains", false, engine.Read, mergeItems()}
	building = &action{"bloom.Build", true, engine.Idempotent, nil}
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

// mergeItems merges requests whose own arguments are one digest and one item.
func mergeItems() *engine.Merge {
	return &engine.Merge{
		Limit: 2 * scriptItems,
		Join: func(args []any, members []*engine.Call) []any {
			at, digests := len(args), make([]byte, 0, len(members)*digestBytes)
			args = append(args, nil)
			for _, member := range members {
				own := member.OwnArgs()
				digests, args = append(digests, own[0].(string)...), append(args, own[1])
			}
			args[at] = digests
			return args
		},
		Part: func(r any, i int) (any, error) {
			all, _ := r.(string)
			switch {
			case i+1 >= len(all):
				return nil, reply.Unexpected(r)
			case i == 0:
				return all[:2], nil
			}
			return plainReplies[min(all[i+1], noRoom)], nil
		},
	}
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
	h, e := j.handle, handle.Expiry{}
	if j.add {
		e = handle.ExpiryOf(h)
	}
	var id, mode any = "", j.add
	if j.onClient {
		mode = 2
	}
	if j.id != "" {
		id = j.id
	}
	r := itemsScript.Request(j.name, j.effect, []string{h.Key()}, len(items), uint8(e.Mode), e.Millis, mode, id, j.prepaid, digests)
	r.Args = append(r.Args, items...)
	return handle.From(h, r)
}

// withStaging names the staging key too, once the script has asked for it. A call
// with two keys is refused for as long as their slot migrates, so it is not the rule.
func withStaging(r *engine.Request, err error) *engine.Request {
	if !engine.Says(err, "STAGED") || r.Args[2] != 1 {
		return nil
	}
	both := *r
	both.Args = slices.Concat(r.Args[:2], []any{2, r.Key, stagingKey(r.Key)}, r.Args[4:])
	both.SetOthers(4, 5)
	return &both
}

func (j job) single(d digest, data string) client.Op[bool] {
	var buffer [digestBytes]byte
	draft := j.draft(string(d.appendTo(buffer[:0])), data)
	return singleOp(j.handle, j.action, draft)
}

func singleOp(h *client.Handle, a *action, d handle.Draft) client.Op[bool] {
	if d = d.Merging(a.merge, 2); !a.add {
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
		return "", fmt.Errorf("unexpected reply %q for %d items", r, n)
	}
	return all[1:], nil
}

func noteGrowth(ctx context.Context, c *engine.Client, key string, r any) {
	if all, _ := r.(string); all != "" && all[0] == hasGrown {
		c.Notify(ctx, engine.Event{Kind: engine.FilterGrew, Key: key})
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
	err = engine.Stream(ctx, c, 1+tripItems/size, handle.Map(slices.Chunk(indexes, size), func(chunk []int32) client.Op[struct{}] {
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
