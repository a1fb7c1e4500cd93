package main

import (
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/client"
)

var (
	future = origin.AddDate(100, 0, 0)

	asTTL = reader[time.Duration]{
		func(cmd redis.Cmder) time.Duration { return must(cmd.(*redis.DurationCmd).Result()) },
		func(reply rueidis.RedisResult) time.Duration { return ttlOf(must(reply.AsInt64())) },
	}
)

func ttlOf(ms int64) time.Duration {
	if ms < 0 {
		return client.NoExpiry
	}
	return time.Duration(ms) * time.Millisecond
}

const appendLua = `return redis.call('APPEND', KEYS[1], ARGV[1])`

var ourAppend, peerAppend = client.NewScript(appendLua, (*redis.Cmd).Int64), peerScript(appendLua)

var clientOperations = []operation{
	op("Handle.Exists", oneValue,
		func(k *kit, _ int) client.Op[bool] { return k.value.ExistsOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.Exists(ctx, "{k}Value") },
		asPositive, oneSize),
	op("Handle.Delete", manyValues,
		func(k *kit, i int) client.Op[bool] { return k.values[i].DeleteOp() },
		func(_ *kit, r sender, i int) redis.Cmder { return r.Unlink(ctx, rowKeys[i]) },
		asPositive, oneSize),
	op("Handle.Expire", oneValue,
		func(k *kit, _ int) client.Op[bool] { return k.value.ExpireOp(time.Hour) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.PExpire(ctx, "{k}Value", time.Hour) },
		asBool, oneSize),
	op("Handle.ExpireAt", oneValue,
		func(k *kit, _ int) client.Op[bool] { return k.value.ExpireAtOp(future) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.PExpireAt(ctx, "{k}Value", future) },
		asBool, oneSize),
	op("Handle.TTL", oneValue,
		func(k *kit, _ int) client.Op[time.Duration] { return k.value.TTLOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.PTTL(ctx, "{k}Value") },
		asTTL, oneSize),
	op("Handle.Persist", oneValue,
		func(k *kit, _ int) client.Op[bool] { return k.value.PersistOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.Persist(ctx, "{k}Value") },
		asBool, oneSize),
	op("Handle.Rename", manyValues,
		func(k *kit, i int) client.Op[none] { return k.values[i].RenameOp(freeKeys[i]) },
		func(_ *kit, r sender, i int) redis.Cmder { return r.Rename(ctx, rowKeys[i], freeKeys[i]) },
		asNone, oneSize),
	op("Handle.Copy", manyValues,
		func(k *kit, i int) client.Op[none] { return k.values[i].CopyOp(freeKeys[i]) },
		func(_ *kit, r sender, i int) redis.Cmder {
			return intCommand(r, "copy", rowKeys[i], freeKeys[i], "replace")
		},
		then(asInt, func(int64) none { return none{} }), oneSize),
	op("Handle.Type", oneValue,
		func(k *kit, _ int) client.Op[string] { return k.value.TypeOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.Type(ctx, "{k}Value") },
		plain((*redis.StatusCmd).Result, rueidis.RedisResult.ToString), oneSize),
	op("Script.Run", manyValues,
		func(k *kit, i int) client.Op[int64] { return ourAppend.Op(k.client, rowKeys[i:i+1], k.text[0]) },
		func(k *kit, r sender, i int) redis.Cmder {
			return r.EvalSha(ctx, peerAppend, rowKeys[i:i+1], k.text[0])
		},
		asScriptInt),
	{ // Its result is the command, which rueidis need not imitate.
		name: "Raw", data: manyValues, peers: asInt.calls,
		ours: calling(func(k *kit, i int) client.Op[*redis.IntCmd] {
			return client.Raw(k.client, redis.NewIntCmd(ctx, "append", rowKeys[i], k.text[0]))
		}, nil),
		byHand: func(k *kit, r sender, i int) redis.Cmder { return r.Append(ctx, rowKeys[i], k.text[0]) },
	},
}
