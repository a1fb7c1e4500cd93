package bloom

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

const (
	nativeItems   = 1000            // in one BF.* command
	nativeChecked = 8 * nativeItems // in one transaction
)

// reservation returns the capacity and rate to ask of BF.RESERVE, and whether a native
// filter then keeps c's rate. The constants are measured on RedisBloom 8.8.
func (c Config) reservation() (capacity int64, rate float64, suits bool) {
	if capacity = c.shardCapacity(); !c.Fixed {
		capacity = max(capacity, 256)
	}
	// It strays above the rate that it is given, the further the smaller the filter.
	n := float64(capacity)
	rate = 0.8 * c.ErrorRate / (1 + 1000/n)
	// It also steps through an item's bits by one stride, and a few strides revisit the
	// same bits. That adds false positives, which only a larger filter makes fewer.
	floor := (0.35 + 8/n) / (n * -math.Log2(rate))
	return capacity, rate, rate+floor <= c.ErrorRate
}

// readAsOption reports whether BF.RESERVE would mistake key for one of its options.
func readAsOption(key string) bool {
	return strings.EqualFold(key, "nonscaling") || strings.EqualFold(key, "expansion")
}

// native does j with the server's own commands. If the key holds no native
// filter, it gives errReplaced.
func (j job) native(ctx context.Context, b *batch) error {
	if !j.add {
		return j.nativeLookup(ctx, b)
	}
	full, start := false, 0
	err := handle.RunAll(ctx, j.handle, 8, handle.Map(slices.Chunk(b.data, nativeItems), func(items []string) client.Op[bool] {
		flags := b.flags[start : start+len(items)]
		start += len(items)
		return j.nativeOp(flags, items, "bf.insert", "nocreate", "items")
	}), func(complete bool) { full = full || !complete })
	switch {
	case errors.Is(err, client.ErrWrongType), errors.Is(err, client.ErrUnsupported), engine.Says(err, "not found"):
		return errReplaced
	case err == nil && full:
		return ErrFull
	}
	return err
}

// nativeLookup asks for the type of the key in the same transaction, because
// BF.MEXISTS calls everything absent from a key that is missing or no filter.
func (j job) nativeLookup(ctx context.Context, b *batch) error {
	for start := 0; start < len(b.data); start += nativeChecked {
		ops := []client.Op[bool]{handle.Op(handle.Read(j.handle, j.name, "type"), func(r any) (bool, error) {
			if r != "MBbloom--" && r != "bloomfltr" {
				return false, errReplaced
			}
			return true, nil
		})}
		for at := start; at < min(start+nativeChecked, len(b.data)); at += nativeItems {
			end := min(at+nativeItems, len(b.data))
			ops = append(ops, j.nativeOp(b.flags[at:end], b.data[at:end], "bf.mexists"))
		}
		if err := handle.Transact(ctx, j.handle, slices.Values(ops)); errors.Is(err, client.ErrUnsupported) {
			return errReplaced
		} else if err != nil {
			return err
		}
	}
	return nil
}

// nativeOp sets flags, and reports whether there was one for every item. A full
// filter answers with errors, and RedisBloom stops at the first.
func (j job) nativeOp(flags []bool, items []string, command any, options ...any) client.Op[bool] {
	args := handle.NewArgs(len(options) + len(items))
	args.Add(options...)
	for _, item := range items {
		args.AddString(item)
	}
	return handle.Op(handle.Command(j.handle, j.name, j.effect, command, args.List()...), func(r any) (bool, error) {
		answers, err := reply.Array(r)
		complete := len(answers) == len(flags)
		for i, answer := range answers[:min(len(answers), len(flags))] {
			if failure, failed := answer.(error); failed && engine.Says(failure, "full") {
				complete = false
			} else if flags[i], err = reply.Bool(answer); err != nil {
				break
			}
		}
		if err == nil && !complete && !j.add {
			err = reply.Unexpected(r)
		}
		return complete, err
	})
}
