package main

import (
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
)

var (
	oneValue   = &fixture{commands: func(k *kit) [][]any { return [][]any{{"set", "{k}Value", k.text[0]}} }}
	manyValues = &fixture{commands: func(k *kit) [][]any {
		args := []any{"mset"}
		for i, key := range rowKeys {
			args = append(args, key, k.text[i])
		}
		return [][]any{args}
	}}

	swap = peerScript(`if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end redis.call('SET', KEYS[1], ARGV[2], 'KEEPTTL') return 1`)
)

var valueOperations = []operation{
	op("Value.Get", oneValue,
		func(k *kit, _ int) client.Op[string] { return k.value.GetOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.Get(ctx, "{k}Value") },
		asString),
	op("Value.Set", manyValues,
		func(k *kit, i int) client.Op[none] { return k.values[i].SetOp(k.text[0]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.Set(ctx, rowKeys[i], k.text[0], 0) },
		asNone),
	op("Value.SetIfAbsent", noData,
		func(k *kit, i int) client.Op[bool] { return k.free[i].SetIfAbsentOp(k.text[i]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.SetNX(ctx, freeKeys[i], k.text[i], 0) },
		asBool),
	op("Value.SetIfPresent", manyValues,
		func(k *kit, i int) client.Op[bool] { return k.values[i].SetIfPresentOp(k.text[0]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.SetXX(ctx, rowKeys[i], k.text[0], 0) },
		asBool),
	op("Value.GetAndSet", manyValues,
		func(k *kit, i int) client.Op[string] { return k.values[i].GetAndSetOp(k.text[0]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.GetSet(ctx, rowKeys[i], k.text[0]) },
		asString),
	op("Value.GetAndDelete", manyValues,
		func(k *kit, i int) client.Op[string] { return k.values[i].GetAndDeleteOp() },
		func(_ *kit, r sender, i int) redis.Cmder { return r.GetDel(ctx, rowKeys[i]) },
		asString),
	op("Value.GetAndTouch", oneValue,
		func(k *kit, _ int) client.Op[string] { return k.session.GetAndTouchOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.GetEx(ctx, "{k}Value", time.Hour) },
		asString),
	op("Value.IncrBy", noData,
		func(k *kit, _ int) client.Op[int64] { return k.number.IncrByOp(1) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.IncrBy(ctx, "{k}Number", 1) },
		asInt, oneSize),
	op("Value.IncrByFloat", noData,
		func(k *kit, _ int) client.Op[float64] { return k.number.IncrByFloatOp(0.5) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.IncrByFloat(ctx, "{k}Number", 0.5) },
		asFloat, oneSize),
	op("Value.Append", manyValues,
		func(k *kit, i int) client.Op[int64] { return k.values[i].AppendOp(k.text[0]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.Append(ctx, rowKeys[i], k.text[0]) },
		asInt),
	op("Value.Len", oneValue,
		func(k *kit, _ int) client.Op[int64] { return k.value.LenOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.StrLen(ctx, "{k}Value") },
		asInt, oneSize),
	op("Value.CompareAndSwap", manyValues,
		func(k *kit, i int) client.Op[bool] { return k.values[i].CompareAndSwapOp(k.text[i], k.text[0]) },
		func(k *kit, r sender, i int) redis.Cmder {
			return r.EvalSha(ctx, swap, rowKeys[i:i+1], k.text[i], k.text[0])
		},
		asScriptBool),
}
