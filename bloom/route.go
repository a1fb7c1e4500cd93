package bloom

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
)

// This file chooses the way that an add or a lookup takes. A Build knows its filter, and chooses
// in build.go. No way calls another:
//
//   - items.go sends the items to a script, which serves any filter.
//   - native.go uses the server's BF.* commands.
//   - windows.go and fill.go move whole stretches of a bitmap to the client.

// action is adding or looking up.
type action struct {
	name   string
	add    bool
	effect engine.Effect
	merges *itemMerges
}

var (
	adding   = &action{"bloom.Add", true, engine.SameData, mergeItems(2, sameForm)}
	looking  = &action{"bloom.Contains", false, engine.Read, mergeItems(2, sameForm)}
	building = &action{"bloom.Build", true, engine.Guarded, nil}
)

// job is an action on one key.
type job struct {
	*action
	handle *client.Handle
	trail  *trail // only in a Build
}

// ticket returns what ties a step to the filter that has id; with no id, to none.
func (j job) ticket(id string) string {
	if j.trail != nil {
		return j.trail.next()
	}
	return id
}

// byHint takes the way that suits what the key last held. A call of one round trip cannot ask
// first. A wrong hint is refused before anything is written, and the script then gets either form.
func (j job) byHint(byCommands func() error, byScript func(form) error) error {
	err := errOtherBackend
	switch known := hintFor(j.handle).load(); {
	case known == isNative && j.commandsServe():
		err = j.explainRefusal(byCommands())
	case known == isBitmap:
		err = byScript(digestsOnly)
	}
	if errors.Is(err, errOtherBackend) {
		return byScript(either)
	}
	return err
}

// one does j for one item.
func (j job) one(ctx context.Context, data string) (flag bool, _ error) {
	send := func(op client.Op[bool]) (err error) {
		flag, err = handle.Send(ctx, op)
		return err
	}
	err := j.byHint(
		func() error { return send(j.nativeOp(data)) },
		func(f form) error { return send(j.scriptOp(f, data)) })
	return flag, err
}

// many does j for all of b.
func (j job) many(ctx context.Context, b *batch) error {
	if len(b.data) > scriptItems {
		return j.bulk(ctx, b)
	}
	return j.byHint(
		func() error { return j.byCommands(ctx, b) },
		func(f form) error { return j.byScript(ctx, f, b) })
}

// bulk does j for so many items that it pays to ask what the key holds.
func (j job) bulk(ctx context.Context, b *batch) error {
	h, _, err := inspect(ctx, j.handle, j.name)
	if err != nil {
		return err
	}
	err = j.bulkOn(ctx, h, b)
	if !j.add || !errors.Is(err, errReplaced) {
		return err
	}
	// If a Build has begun meanwhile, all that was added has gone with the old filter.
	next, _, inspectErr := inspect(ctx, j.handle, j.name)
	if inspectErr != nil || next.id == h.id || next.state != loading && next.state != staged {
		return err
	}
	return j.bulkOn(ctx, next, b)
}

// bulkOn does j on the filter whose header was just read.
func (j job) bulkOn(ctx context.Context, h header, b *batch) error {
	bitmap := h.state == ready || h.state == loading && j.add
	switch {
	case h.native() && j.commandsServe():
		err := j.explainRefusal(j.byCommands(ctx, b))
		if errors.Is(err, errOtherBackend) && !j.commandsServe() { // the server has no BF.INSERT
			return j.byScript(ctx, either, b)
		}
		return err
	case bitmap && h.windowsPay(len(b.data)) && j.add:
		return j.addByWindows(ctx, h, b)
	case bitmap && h.windowsPay(len(b.data)):
		return j.lookUpByWindows(ctx, h, b)
	case bitmap:
		return j.byScript(ctx, digestsOnly, b)
	}
	return j.byScript(ctx, either, b)
}

// patiently repeats work, until ctx ends, for as long as a Cluster refuses it because its slot
// is migrating. A script that names a missing key beside others is refused for all that time.
func patiently[T any](ctx context.Context, work func() (T, error)) (T, error) {
	for {
		result, err := work()
		if !engine.Says(err, "TRYAGAIN") || errors.Is(err, client.ErrUnknownOutcome) {
			return result, err
		}
		if ended := engine.Sleep(ctx, 20*time.Millisecond); ended != nil {
			return result, fmt.Errorf("%w: %w", ended, err)
		}
	}
}
