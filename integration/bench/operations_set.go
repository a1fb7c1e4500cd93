package main

import (
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/client"
)

var (
	setData = &fixture{commands: func(k *kit) [][]any { return [][]any{variadic(k.text[:rows], "sadd", "{k}Set")} }}
	// twoSets have ten members each, and five in common.
	twoSets = &fixture{commands: func(k *kit) [][]any {
		return [][]any{variadic(k.text[:10], "sadd", "{k}Few"), variadic(k.text[5:15], "sadd", "{k}Other")}
	}}

	asBools = plain((*redis.BoolSliceCmd).Result, rueidis.RedisResult.AsBoolSlice)
)

// setToPop has n members for each call. Chance decides which of them are left.
func setToPop(n int) *fixture {
	return &fixture{
		commands: func(k *kit) [][]any { return [][]any{variadic(k.text[:n*rows], "sadd", "{k}Set")} },
		state:    func(k *kit) any { return must(k.owner.Admin.SCard(ctx, "{k}Set").Result()) },
	}
}

var setOperations = []operation{
	op("Set.Add", setData,
		func(k *kit, i int) client.Op[int64] { return k.set.AddOp(k.text[rows+i]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.SAdd(ctx, "{k}Set", k.text[rows+i]) },
		asInt),
	op("Set.Remove", setData,
		func(k *kit, i int) client.Op[int64] { return k.set.RemoveOp(k.text[i]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.SRem(ctx, "{k}Set", k.text[i]) },
		asInt),
	op("Set.Contains", setData,
		func(k *kit, i int) client.Op[bool] { return k.set.ContainsOp(k.text[i]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.SIsMember(ctx, "{k}Set", k.text[i]) },
		asBool),
	op("Set.ContainsMany", setData,
		func(k *kit, _ int) client.Op[[]bool] { return k.set.ContainsManyOp(k.text[:3]) },
		func(k *kit, r sender, _ int) redis.Cmder {
			return r.SMIsMember(ctx, "{k}Set", k.text[0], k.text[1], k.text[2])
		},
		asBools),
	op("Set.Len", setData,
		func(k *kit, _ int) client.Op[int64] { return k.set.LenOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.SCard(ctx, "{k}Set") },
		asInt, oneSize),
	op("Set.Members", twoSets,
		func(k *kit, _ int) client.Op[[]string] { return k.fewSet.MembersOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.SMembers(ctx, "{k}Few") },
		asStrings, unordered),
	op("Set.Random", setData,
		func(k *kit, _ int) client.Op[[]string] { return k.set.RandomOp(3) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.SRandMemberN(ctx, "{k}Set", 3) },
		asStrings, random),
	op("Set.Pop", setToPop(1),
		func(k *kit, _ int) client.Op[string] { return k.set.PopOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.SPop(ctx, "{k}Set") },
		asString, random),
	op("Set.PopN", setToPop(3),
		func(k *kit, _ int) client.Op[[]string] { return k.set.PopNOp(3) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.SPopN(ctx, "{k}Set", 3) },
		asStrings, random),
	op("Set.Move", setData,
		func(k *kit, i int) client.Op[bool] { return k.set.MoveOp(k.text[i], k.destSet) },
		func(k *kit, r sender, i int) redis.Cmder { return r.SMove(ctx, "{k}Set", "{k}Dest", k.text[i]) },
		asBool),
	op("Set.Union", twoSets,
		func(k *kit, _ int) client.Op[[]string] { return k.fewSet.UnionOp(k.otherSet) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.SUnion(ctx, "{k}Few", "{k}Other") },
		asStrings, unordered),
	op("Set.Intersect", twoSets,
		func(k *kit, _ int) client.Op[[]string] { return k.fewSet.IntersectOp(k.otherSet) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.SInter(ctx, "{k}Few", "{k}Other") },
		asStrings, unordered),
	op("Set.Diff", twoSets,
		func(k *kit, _ int) client.Op[[]string] { return k.fewSet.DiffOp(k.otherSet) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.SDiff(ctx, "{k}Few", "{k}Other") },
		asStrings, unordered),
	op("Set.StoreUnion", twoSets,
		func(k *kit, _ int) client.Op[int64] { return k.destSet.StoreUnionOp(k.fewSet, k.otherSet) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.SUnionStore(ctx, "{k}Dest", "{k}Few", "{k}Other") },
		asInt, oneSize),
	op("Set.StoreIntersect", twoSets,
		func(k *kit, _ int) client.Op[int64] { return k.destSet.StoreIntersectOp(k.fewSet, k.otherSet) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.SInterStore(ctx, "{k}Dest", "{k}Few", "{k}Other") },
		asInt, oneSize),
	op("Set.StoreDiff", twoSets,
		func(k *kit, _ int) client.Op[int64] { return k.destSet.StoreDiffOp(k.fewSet, k.otherSet) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.SDiffStore(ctx, "{k}Dest", "{k}Few", "{k}Other") },
		asInt, oneSize),
}
