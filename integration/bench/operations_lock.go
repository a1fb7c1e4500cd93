package main

import (
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/lock"
)

var (
	lockKeys = []string{"{k}Lock", "{k}Lock:lock-queue"}

	// heldLock has two waiters. It does not expire, so that all sides see one TTL.
	heldLock = &fixture{commands: func(*kit) [][]any {
		return [][]any{{"set", lockKeys[0], "holder"}, {"zadd", lockKeys[1], 1, "first", 2, "second"}}
	}}

	inspect = peerScript(`return {redis.call('PTTL', KEYS[1]), redis.call('ZCOUNT', KEYS[2], '1', '+inf')}`)

	asLockState = reader[lock.State]{
		func(cmd redis.Cmder) lock.State {
			pair := must(cmd.(*redis.Cmd).Slice())
			return lockState(pair[0].(int64), pair[1].(int64))
		},
		func(reply rueidis.RedisResult) lock.State {
			pair := must(reply.ToArray())
			return lockState(must(pair[0].AsInt64()), must(pair[1].AsInt64()))
		},
	}
)

func lockState(ms, waiters int64) lock.State {
	if ms == -2 {
		return lock.State{Waiters: waiters}
	}
	return lock.State{Held: true, TTL: ttlOf(ms), Waiters: waiters}
}

var lockOperations = []operation{
	op("Locker.Inspect", heldLock,
		func(k *kit, _ int) client.Op[lock.State] { return k.locker.InspectOp(lockKeys[0]) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.EvalSha(ctx, inspect, lockKeys) },
		asLockState, oneSize),
}
