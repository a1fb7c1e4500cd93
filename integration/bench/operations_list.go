package main

import (
	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
)

var (
	listData = &fixture{commands: func(k *kit) [][]any { return [][]any{variadic(k.text[:rows], "rpush", "{k}List")} }}
	longList = &fixture{commands: func(k *kit) [][]any { return [][]any{variadic(k.text, "rpush", "{k}List")} }}
)

// The calls of a run write the same value, so that their order does not matter.
var listOperations = []operation{
	op("List.Push", listData,
		func(k *kit, _ int) client.Op[int64] { return k.list.PushOp(bound.Back, k.text[0]) },
		func(k *kit, r sender, _ int) redis.Cmder { return r.RPush(ctx, "{k}List", k.text[0]) },
		asInt),
	op("List.PushIfPresent", listData,
		func(k *kit, _ int) client.Op[int64] { return k.list.PushIfPresentOp(bound.Back, k.text[0]) },
		func(k *kit, r sender, _ int) redis.Cmder { return r.RPushX(ctx, "{k}List", k.text[0]) },
		asInt),
	op("List.Pop", listData,
		func(k *kit, _ int) client.Op[string] { return k.list.PopOp(bound.Front) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.LPop(ctx, "{k}List") },
		asString),
	op("List.PopN", longList,
		func(k *kit, _ int) client.Op[[]string] { return k.list.PopNOp(bound.Front, 3) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.LPopCount(ctx, "{k}List", 3) },
		asStrings),
	op("List.Move", listData,
		func(k *kit, _ int) client.Op[string] { return k.list.MoveOp(bound.Front, k.list, bound.Back) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.LMove(ctx, "{k}List", "{k}List", "left", "right") },
		asString),
	op("List.Get", listData,
		func(k *kit, _ int) client.Op[string] { return k.list.GetOp(3) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.LIndex(ctx, "{k}List", 3) },
		asString),
	op("List.Set", listData,
		func(k *kit, _ int) client.Op[none] { return k.list.SetOp(3, k.text[0]) },
		func(k *kit, r sender, _ int) redis.Cmder { return r.LSet(ctx, "{k}List", 3, k.text[0]) },
		asNone),
	op("List.Range", listData,
		func(k *kit, _ int) client.Op[[]string] { return k.list.RangeOp(0, 9) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.LRange(ctx, "{k}List", 0, 9) },
		asStrings),
	op("List.Index", listData,
		func(k *kit, _ int) client.Op[int64] { return k.list.IndexOp(bound.Front, k.text[3]) },
		func(k *kit, r sender, _ int) redis.Cmder { return r.LPos(ctx, "{k}List", k.text[3], redis.LPosArgs{}) },
		asInt),
	op("List.Insert", listData,
		func(k *kit, _ int) client.Op[int64] { return k.list.InsertOp(bound.Back, k.text[3], k.text[0]) },
		func(k *kit, r sender, _ int) redis.Cmder { return r.LInsertAfter(ctx, "{k}List", k.text[3], k.text[0]) },
		asInt),
	op("List.Remove", listData,
		func(k *kit, i int) client.Op[int64] { return k.list.RemoveOp(k.text[i], 1) },
		func(k *kit, r sender, i int) redis.Cmder { return r.LRem(ctx, "{k}List", 1, k.text[i]) },
		asInt),
	op("List.Trim", listData,
		func(k *kit, _ int) client.Op[none] { return k.list.TrimOp(1, -1) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.LTrim(ctx, "{k}List", 1, -1) },
		asNone, oneSize),
	op("List.Len", listData,
		func(k *kit, _ int) client.Op[int64] { return k.list.LenOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.LLen(ctx, "{k}List") },
		asInt, oneSize),
}
