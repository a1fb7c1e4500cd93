package bound

import (
	_ "embed"
	"math"
	"reflect"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/merge"
	"github.com/rediskit/rediskit/internal/reply"
)

// The increments of Value and Hash refuse what would leave bytes that Get cannot read. Their
// args are the field, if there is one, and the delta.

//go:embed increment.lua
var incrementLua string

var incrementScript = engine.NewExpiringScript(incrementLua)

func incrByOp[V any](h *client.Handle, coder *handle.Coder[V], name string, command any, delta int64, args ...any) client.Op[int64] {
	a := coder.Arithmetic()
	d := increment(h, a, name, command, delta < 0, args)
	if d.Script == nil {
		d.Merge = merge.Increments(delta)
	}
	if !a.Integers {
		d.Check(engine.Invalid("a %v is not stored as a number", reflect.TypeFor[V]()))
	}
	return handle.Op(d, reply.Int)
}

func incrByFloatOp[V any](h *client.Handle, coder *handle.Coder[V], name string, command any, delta float64, args ...any) client.Op[float64] {
	a := coder.Arithmetic()
	// The server's floats are wider than a float64, but only so large a delta can carry one over.
	if math.Abs(delta) > 1e280 {
		a.Lowest, a.Highest = max(a.Lowest, -math.MaxFloat64), min(a.Highest, math.MaxFloat64)
	}
	d := increment(h, a, name, command, delta < 0, args)
	switch {
	case math.IsNaN(delta) || math.IsInf(delta, 0):
		d.Check(engine.Invalid("delta is %v, and must be finite", delta))
	case !a.Fractions:
		d.Check(engine.Invalid("a %v cannot hold a fraction; for an integer, use IncrBy", reflect.TypeFor[V]()))
	}
	return handle.Op(d, reply.Float)
}

// increment drafts the plain command, unless the type is narrower than the server's numbers.
func increment(h *client.Handle, a handle.Arithmetic, name string, command any, falling bool, args []any) handle.Draft {
	bound := a.Highest
	if falling {
		bound = a.Lowest
	}
	if math.IsInf(bound, 0) {
		return handle.Write(h, name, engine.Once, command, args...)
	}
	return handle.Script(h, name, engine.Once, incrementScript, append([]any{bound, command}, args...)...)
}
