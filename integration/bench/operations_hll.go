package main

import (
	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
)

// The bytes of a sparse HyperLogLog depend on the order of the adds.
var hllData = &fixture{
	commands: func(k *kit) [][]any {
		return [][]any{variadic(k.text[:rows], "pfadd", "{k}HLL"), variadic(fieldNames, "pfadd", "{k}Other")}
	},
	state: func(k *kit) any { return must(k.owner.Admin.PFCount(ctx, "{k}HLL").Result()) },
}

var hllOperations = []operation{
	op("HLL.Add", hllData,
		func(k *kit, i int) client.Op[none] { return k.hll.AddOp(k.text[rows+i]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.PFAdd(ctx, "{k}HLL", k.text[rows+i]) },
		asNone),
	op("HLL.AddChanged", hllData,
		func(k *kit, i int) client.Op[bool] { return k.hll.AddChangedOp(k.text[i]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.PFAdd(ctx, "{k}HLL", k.text[i]) },
		asPositive),
	op("HLL.Count", hllData,
		func(k *kit, _ int) client.Op[int64] { return k.hll.CountOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.PFCount(ctx, "{k}HLL") },
		asInt, oneSize),
	op("HLL.CountUnion", hllData,
		func(k *kit, _ int) client.Op[int64] { return k.hll.CountUnionOp(k.otherHLL) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.PFCount(ctx, "{k}HLL", "{k}Other") },
		asInt, oneSize),
	op("HLL.Merge", hllData,
		func(k *kit, _ int) client.Op[none] { return k.hll.MergeOp(k.otherHLL) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.PFMerge(ctx, "{k}HLL", "{k}Other") },
		asNone, oneSize),
}
