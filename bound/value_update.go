package bound

import (
	"context"
	_ "embed"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

//go:embed value_update.lua
var valueUpdateLua string

var valueUpdateScript = engine.NewExpiringScript(valueUpdateLua)

// ErrContended means that other writers came first at every try of [Value.Update], which has
// written nothing.
var ErrContended = errors.New("the value changed during every try to update it")

const (
	updateName  = "Value.Update"
	updateTries = 100

	// The limit of the random pause between tries doubles from the first of these to the second.
	shortestUpdatePause = 200 * time.Microsecond
	longestUpdatePause  = 200 * time.Millisecond
)

// Update replaces the value with what change makes of it, and returns the new one. It does
// the job of a WATCH loop, in two round trips, and holds no connection while change runs. For
// a missing key, change gets the zero V and false. The key keeps its expiry, unless the handle
// has one.
//
// If the stored bytes change meanwhile, Update pauses and calls change again, so change must
// have no other effect. After 100 tries, which take about 10 s, it gives [ErrContended]. An
// error from change ends it with nothing written, and errors.Is finds that error in Update's.
func (v *Value[V]) Update(ctx context.Context, change func(old V, exists bool) (V, error)) (V, error) {
	return handle.Call(ctx, &v.Handle, updateName, func(ctx context.Context) (zero V, _ error) {
		pause := shortestUpdatePause
		for range updateTries {
			next, stored, err := v.tryUpdate(ctx, change)
			if err != nil || stored {
				return handle.ZeroOnError(next, err)
			}
			if err := engine.Sleep(ctx, rand.N(pause)); err != nil {
				return zero, err
			}
			pause = min(2*pause, longestUpdatePause)
		}
		return zero, ErrContended
	})
}

func (v *Value[V]) tryUpdate(ctx context.Context, change func(V, bool) (V, error)) (next V, stored bool, err error) {
	// A script is answered by neither a replica nor go-redis's cache.
	read := handle.Script(&v.Handle, updateName, engine.Read, valueUpdateScript)
	before, err := handle.Send(ctx, handle.Op(read, reply.String))
	exists := !errors.Is(err, client.ErrNotFound)
	if exists && err != nil {
		return next, false, err
	}
	var old V
	if exists {
		old, err = v.coder.Decode("", before)
		if err != nil {
			return next, false, err
		}
	}
	next, err = change(old, exists)
	if err != nil {
		return next, false, err
	}
	after, err := v.coder.Encode(next)
	write := handle.Script(&v.Handle, updateName, engine.Once, valueUpdateScript, exists, before, after)
	stored, err = handle.Send(ctx, handle.Op(write.Check(err), reply.Bool))
	return next, stored, err
}
