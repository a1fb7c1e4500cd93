package main

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/pipeline"
)

// operations pairs every Op with its best hand-written form. Each of those is one
// command or one script, and ends with the same Go value as the Op.
var operations = slices.Concat(
	clientOperations, valueOperations, hashOperations, setOperations, sortedSetOperations, listOperations,
	hllOperations, bitOperations, calendarOperations, geoOperations, bloomOperations, lockOperations)

type none = struct{}

// sender is a go-redis client, pipeline or AutoPipeliner.
type sender interface {
	redis.Cmdable
	Process(ctx context.Context, cmd redis.Cmder) error
}

// handForm sends or queues call number i of a run.
type handForm = func(k *kit, r sender, i int) redis.Cmder

// trait is something that the matrix must know about an operation.
type trait int

const (
	oneSize   trait = iota // it neither sends nor gets a value, so their size does not matter
	unordered              // its result is a slice in no order
	random                 // only the length of its result is certain
)

// operation is one Op and its hand-written form, with their types hidden.
type operation struct {
	name   string // the type and method, and after a slash any variant
	data   *fixture
	traits []trait
	byHand handForm
	// These make room for the results of n calls.
	ours  func(k *kit, n int) ourCalls
	peers func(n int) peerCalls
}

func (o operation) is(t trait) bool { return slices.Contains(o.traits, t) }

// ourCalls makes the calls of a run through rediskit, and keeps their results.
type ourCalls struct {
	run     func(i int)
	queue   func(b *pipeline.Batch, i int)
	submit  func(b *pipeline.Batcher, i int)
	collect func() // reads the futures of queue or submit
	result  func(i int) any
}

// peerCalls turns the replies of a run into results, and keeps them.
type peerCalls struct {
	fromGoRedis func(i int, cmd redis.Cmder)
	fromRueidis func(i int, reply rueidis.RedisResult)
	result      func(i int) any
}

func op[T any](name string, data *fixture, ours func(k *kit, i int) client.Op[T], byHand handForm, read reader[T], traits ...trait) operation {
	return operation{name, data, traits, byHand, calling(ours, nil), read.calls}
}

// calling makes single calls through direct, or if that is nil through the Op's Run.
func calling[T any](op func(k *kit, i int) client.Op[T], direct func(k *kit, i int) (T, error)) func(*kit, int) ourCalls {
	return func(k *kit, n int) ourCalls {
		results, futures := make([]T, n), make([]*pipeline.Future[T], n)
		c := ourCalls{
			run:    func(i int) { results[i] = must(op(k, i).Run(ctx)) },
			queue:  func(b *pipeline.Batch, i int) { futures[i] = pipeline.Queue(b, op(k, i)) },
			submit: func(b *pipeline.Batcher, i int) { futures[i] = must(pipeline.Submit(ctx, b, op(k, i))) },
			collect: func() {
				for i, f := range futures {
					results[i] = must(f.Result())
				}
				clear(futures)
			},
			result: func(i int) any { return results[i] },
		}
		if direct != nil {
			c.run = func(i int) { results[i] = must(direct(k, i)) }
		}
		return c
	}
}

// reader turns the reply to a hand-written form into the result of its Op.
type reader[T any] struct {
	goRedis func(redis.Cmder) T
	rueidis func(rueidis.RedisResult) T
}

func (r reader[T]) calls(n int) peerCalls {
	results := make([]T, n)
	return peerCalls{
		fromGoRedis: func(i int, cmd redis.Cmder) { results[i] = r.goRedis(cmd) },
		fromRueidis: func(i int, reply rueidis.RedisResult) { results[i] = r.rueidis(reply) },
		result:      func(i int) any { return results[i] },
	}
}

// plain reads a result that both clients give as it is.
func plain[C redis.Cmder, T any](result func(C) (T, error), as func(rueidis.RedisResult) (T, error)) reader[T] {
	return reader[T]{
		func(cmd redis.Cmder) T { return must(result(cmd.(C))) },
		func(reply rueidis.RedisResult) T { return must(as(reply)) },
	}
}

// then converts what r reads.
func then[S, T any](r reader[S], convert func(S) T) reader[T] {
	return reader[T]{
		func(cmd redis.Cmder) T { return convert(r.goRedis(cmd)) },
		func(reply rueidis.RedisResult) T { return convert(r.rueidis(reply)) },
	}
}

// each converts the elements of a slice.
func each[S, T any](from []S, convert func(S) T) []T {
	to := make([]T, len(from))
	for i, element := range from {
		to[i] = convert(element)
	}
	return to
}

var (
	asNone = reader[none]{
		func(cmd redis.Cmder) none { check(cmd.Err()); return none{} },
		func(reply rueidis.RedisResult) none { check(reply.Error()); return none{} },
	}
	asInt        = plain((*redis.IntCmd).Result, rueidis.RedisResult.AsInt64)
	asInts       = plain((*redis.IntSliceCmd).Result, rueidis.RedisResult.AsIntSlice)
	asFloat      = plain((*redis.FloatCmd).Result, rueidis.RedisResult.AsFloat64)
	asBool       = plain((*redis.BoolCmd).Result, rueidis.RedisResult.AsBool)
	asString     = plain((*redis.StringCmd).Result, rueidis.RedisResult.ToString)
	asStrings    = plain((*redis.StringSliceCmd).Result, rueidis.RedisResult.AsStrSlice)
	asPositive   = then(asInt, func(n int64) bool { return n > 0 })
	asScriptInt  = plain((*redis.Cmd).Int64, rueidis.RedisResult.AsInt64)
	asScriptBool = plain((*redis.Cmd).Bool, rueidis.RedisResult.AsBool)
)

// intCommand sends a command for which go-redis has no method.
func intCommand(r sender, args ...any) redis.Cmder {
	cmd := redis.NewIntCmd(ctx, args...)
	_ = r.Process(ctx, cmd) // the reader gets the error
	return cmd
}
