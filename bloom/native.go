package bloom

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

const (
	nativeItems = 1000 // in one BF.* command
	nativeDepth = 8    // such commands in one round trip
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

// lacksInsert is true of Dragonfly, whose filters are then served by the script.
var lacksInsert = new(engine.Fact)

// commandsServe reports whether plain BF.* commands can do j on a native filter.
func (j job) commandsServe() bool {
	return !j.add || handle.Of(j.handle).Expiry().Mode == engine.Plain && !handle.Client(j.handle).Conn().Knows(lacksInsert)
}

// explainRefusal turns the errors by which a BF.* command says that it found no native
// filter into errOtherBackend. Before 1.0, valkey-bloom's word for a wrong type was "ERROR".
func (j job) explainRefusal(err error) error {
	switch {
	case err == nil, errors.Is(err, client.ErrUnknownOutcome):
		return err
	case errors.Is(err, client.ErrUnsupported):
		handle.Client(j.handle).Conn().Learn(lacksInsert, true)
		return errOtherBackend
	case errors.Is(err, client.ErrWrongType), engine.Says(err, "not found"), engine.Says(err, "ERROR"):
		return errOtherBackend
	}
	return err
}

// nativeOp does j for one item of a native filter.
func (j job) nativeOp(data string) client.Op[bool] {
	if !j.add {
		return handle.Op(handle.Script(j.handle, j.name, j.effect, existsScript, data).Merging(mergeExists), onlyFlag)
	}
	d := handle.Command(j.handle, j.name, j.effect, "bf.insert", "nocreate", "items", data)
	return handle.Op(d.Merging(mergeInserts), onlyInserted)
}

// onlyInserted reads the reply of BF.INSERT for one item.
func onlyInserted(r any) (bool, error) { return inserted(sole(r)) }

// sole returns the result for one item. It comes in an array, unless a merge or a script has
// taken it out.
func sole(r any) any {
	results, isArray := r.([]any)
	if isArray && len(results) == 1 {
		return results[0]
	}
	return r
}

// inserted reads the answer of BF.INSERT for one item.
func inserted(answer any) (bool, error) {
	failure, failed := answer.(error)
	if failed && (engine.Says(failure, "full") || engine.Says(failure, "memory limit")) {
		return false, ErrFull
	}
	return reply.Bool(answer)
}

// byCommands does j for all of b on a native filter.
func (j job) byCommands(ctx context.Context, b *batch) error {
	return j.inChunks(ctx, b, nativeItems, nativeDepth, func(items []string, flags []bool) client.Op[bool] {
		if j.add {
			d := handle.Command(j.handle, j.name, j.effect, "bf.insert", argsOf(items, "nocreate", "items")...)
			return handle.Op(d, func(r any) (bool, error) { return readAnswers(r, flags) })
		}
		d := handle.Script(j.handle, j.name, j.effect, existsScript, argsOf(items)...)
		return handle.Op(d, func(r any) (bool, error) { return readFlags(r, flags) })
	})
}

// readAnswers sets flags from the reply of BF.INSERT. A full filter answers with errors,
// and RedisBloom stops at the first.
func readAnswers(r any, flags []bool) (full bool, err error) {
	answers, err := reply.Array(r)
	if err != nil {
		return false, err
	}
	for i, answer := range answers[:min(len(answers), len(flags))] {
		flags[i], err = inserted(answer)
		if errors.Is(err, ErrFull) {
			full = true
		} else if err != nil {
			return false, err
		}
	}
	if !full && len(answers) != len(flags) {
		return false, fmt.Errorf("unexpected reply of %d answers for %d items", len(answers), len(flags))
	}
	return full, nil
}
