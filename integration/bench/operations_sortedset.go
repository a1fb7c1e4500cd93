package main

import (
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/scan"
)

type ranking = []scan.Scored[string]

var (
	rankedData = &fixture{commands: func(k *kit) [][]any {
		return [][]any{filling("zadd", "{k}Ranked", rows, func(i int) []any { return []any{i, k.text[i]} })}
	}}
	equalScores = &fixture{commands: func(k *kit) [][]any {
		return [][]any{filling("zadd", "{k}Ranked", rows, func(i int) []any { return []any{0, k.text[i]} })}
	}}
	// twoRankings have ten members each, and five in common.
	twoRankings = &fixture{commands: func(k *kit) [][]any {
		return [][]any{
			filling("zadd", "{k}Few", 10, func(i int) []any { return []any{i, k.text[i]} }),
			filling("zadd", "{k}Other", 10, func(i int) []any { return []any{i, k.text[5+i]} }),
		}
	}}

	tenScores = bound.Scores{First: 5, Last: 14}

	asRanking = reader[ranking]{
		func(cmd redis.Cmder) ranking {
			return each(must(cmd.(*redis.ZSliceCmd).Result()), func(z redis.Z) scan.Scored[string] {
				return scan.Scored[string]{Member: z.Member.(string), Score: z.Score}
			})
		},
		func(reply rueidis.RedisResult) ranking {
			return each(must(reply.AsZScores()), func(z rueidis.ZScore) scan.Scored[string] { return scan.Scored[string](z) })
		},
	}
)

var sortedSetOperations = []operation{
	op("SortedSet.Add", rankedData,
		func(k *kit, i int) client.Op[bool] { return k.ranked.AddOp(k.text[i], 0.5) },
		func(k *kit, r sender, i int) redis.Cmder {
			return r.ZAdd(ctx, "{k}Ranked", redis.Z{Member: k.text[i], Score: 0.5})
		},
		asPositive),
	op("SortedSet.AddIfAbsent", rankedData,
		func(k *kit, i int) client.Op[bool] { return k.ranked.AddIfAbsentOp(k.text[2*i], 0.5) },
		func(k *kit, r sender, i int) redis.Cmder {
			return r.ZAddNX(ctx, "{k}Ranked", redis.Z{Member: k.text[2*i], Score: 0.5})
		},
		asPositive),
	op("SortedSet.AddIfLower", rankedData,
		func(k *kit, i int) client.Op[bool] { return k.ranked.AddIfLowerOp(k.text[i], 99.5) },
		func(k *kit, r sender, i int) redis.Cmder {
			return intCommand(r, "zadd", "{k}Ranked", "lt", "ch", 99.5, k.text[i])
		},
		asPositive),
	op("SortedSet.ChangeScore", rankedData,
		func(k *kit, i int) client.Op[bool] { return k.ranked.ChangeScoreOp(k.text[i], 99.5) },
		func(k *kit, r sender, i int) redis.Cmder {
			return intCommand(r, "zadd", "{k}Ranked", "xx", "ch", 99.5, k.text[i])
		},
		asPositive),
	op("SortedSet.AddIfHigher", rankedData,
		func(k *kit, i int) client.Op[bool] { return k.ranked.AddIfHigherOp(k.text[i], 99.5) },
		func(k *kit, r sender, i int) redis.Cmder {
			return intCommand(r, "zadd", "{k}Ranked", "gt", "ch", 99.5, k.text[i])
		},
		asPositive),
	op("SortedSet.AddMany", rankedData,
		func(k *kit, _ int) client.Op[int64] { return k.ranked.AddManyOp(k.scored) },
		func(k *kit, r sender, _ int) redis.Cmder {
			args := append(make([]any, 0, 2+2*len(k.scored)), "zadd", "{k}Ranked")
			for _, s := range k.scored {
				args = append(args, s.Score, s.Member)
			}
			return intCommand(r, args...)
		},
		asInt),
	op("SortedSet.IncrBy", rankedData,
		func(k *kit, i int) client.Op[float64] { return k.ranked.IncrByOp(k.text[i], 0.5) },
		func(k *kit, r sender, i int) redis.Cmder { return r.ZIncrBy(ctx, "{k}Ranked", 0.5, k.text[i]) },
		asFloat),
	op("SortedSet.Remove", rankedData,
		func(k *kit, i int) client.Op[int64] { return k.ranked.RemoveOp(k.text[i]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.ZRem(ctx, "{k}Ranked", k.text[i]) },
		asInt),
	op("SortedSet.Score", rankedData,
		func(k *kit, i int) client.Op[float64] { return k.ranked.ScoreOp(k.text[i]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.ZScore(ctx, "{k}Ranked", k.text[i]) },
		asFloat),
	op("SortedSet.Rank", rankedData,
		func(k *kit, i int) client.Op[int64] { return k.ranked.RankOp(k.text[i]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.ZRank(ctx, "{k}Ranked", k.text[i]) },
		asInt),
	op("SortedSet.RevRank", rankedData,
		func(k *kit, i int) client.Op[int64] { return k.ranked.RevRankOp(k.text[i]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.ZRevRank(ctx, "{k}Ranked", k.text[i]) },
		asInt),
	op("SortedSet.Len", rankedData,
		func(k *kit, _ int) client.Op[int64] { return k.ranked.LenOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.ZCard(ctx, "{k}Ranked") },
		asInt, oneSize),
	op("SortedSet.Random", rankedData,
		func(k *kit, _ int) client.Op[[]string] { return k.ranked.RandomOp(3) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.ZRandMember(ctx, "{k}Ranked", 3) },
		asStrings, random),
	op("SortedSet.PopMin", rankedData,
		func(k *kit, _ int) client.Op[ranking] { return k.ranked.PopMinOp(1) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.ZPopMin(ctx, "{k}Ranked", 1) },
		asRanking),
	op("SortedSet.PopMax", rankedData,
		func(k *kit, _ int) client.Op[ranking] { return k.ranked.PopMaxOp(1) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.ZPopMax(ctx, "{k}Ranked", 1) },
		asRanking),
	op("SortedSet.Range", rankedData,
		func(k *kit, _ int) client.Op[ranking] { return k.ranked.RangeOp(0, 9) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.ZRangeWithScores(ctx, "{k}Ranked", 0, 9) },
		asRanking),
	op("SortedSet.RevRange", rankedData,
		func(k *kit, _ int) client.Op[ranking] { return k.ranked.RevRangeOp(0, 9) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.ZRevRangeWithScores(ctx, "{k}Ranked", 0, 9) },
		asRanking),
	op("SortedSet.RangeByScore", rankedData,
		func(k *kit, _ int) client.Op[ranking] { return k.ranked.RangeByScoreOp(tenScores, bound.Page{}) },
		func(_ *kit, r sender, _ int) redis.Cmder {
			return r.ZRangeByScoreWithScores(ctx, "{k}Ranked", &redis.ZRangeBy{Min: "5", Max: "14"})
		},
		asRanking),
	op("SortedSet.RangeByLex", equalScores,
		func(k *kit, _ int) client.Op[[]string] {
			return k.ranked.RangeByLexOp(k.text[5], k.text[14], bound.Page{})
		},
		func(k *kit, r sender, _ int) redis.Cmder {
			return r.ZRangeByLex(ctx, "{k}Ranked", &redis.ZRangeBy{Min: "[" + k.text[5], Max: "[" + k.text[14]})
		},
		asStrings),
	op("SortedSet.CountByScore", rankedData,
		func(k *kit, _ int) client.Op[int64] { return k.ranked.CountByScoreOp(tenScores) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.ZCount(ctx, "{k}Ranked", "5", "14") },
		asInt, oneSize),
	op("SortedSet.RemoveRange", rankedData,
		func(k *kit, _ int) client.Op[int64] { return k.ranked.RemoveRangeOp(0, 0) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.ZRemRangeByRank(ctx, "{k}Ranked", 0, 0) },
		asInt, oneSize),
	op("SortedSet.RemoveByScore", rankedData,
		func(k *kit, i int) client.Op[int64] {
			return k.ranked.RemoveByScoreOp(bound.Scores{First: float64(i), Last: float64(i)})
		},
		func(_ *kit, r sender, i int) redis.Cmder { return intCommand(r, "zremrangebyscore", "{k}Ranked", i, i) },
		asInt, oneSize),
	op("SortedSet.StoreUnionBy", twoRankings,
		func(k *kit, _ int) client.Op[int64] {
			return k.destRank.StoreUnionByOp(bound.MaxScore, k.fewRanked.Times(2), k.otherRanked.Times(0.5))
		},
		func(_ *kit, r sender, _ int) redis.Cmder {
			return intCommand(r, "zunionstore", "{k}Dest", 2, "{k}Few", "{k}Other", "weights", 2, 0.5, "aggregate", "max")
		},
		asInt, oneSize),
	op("SortedSet.StoreIntersectBy", twoRankings,
		func(k *kit, _ int) client.Op[int64] {
			return k.destRank.StoreIntersectByOp(bound.MinScore, k.fewRanked.Times(2), k.otherRanked.Times(0.5))
		},
		func(_ *kit, r sender, _ int) redis.Cmder {
			return intCommand(r, "zinterstore", "{k}Dest", 2, "{k}Few", "{k}Other", "weights", 2, 0.5, "aggregate", "min")
		},
		asInt, oneSize),
	op("SortedSet.StoreUnion", twoRankings,
		func(k *kit, _ int) client.Op[int64] { return k.destRank.StoreUnionOp(k.fewRanked, k.otherRanked) },
		func(_ *kit, r sender, _ int) redis.Cmder {
			return intCommand(r, "zunionstore", "{k}Dest", 2, "{k}Few", "{k}Other")
		},
		asInt, oneSize),
	op("SortedSet.StoreIntersect", twoRankings,
		func(k *kit, _ int) client.Op[int64] { return k.destRank.StoreIntersectOp(k.fewRanked, k.otherRanked) },
		func(_ *kit, r sender, _ int) redis.Cmder {
			return intCommand(r, "zinterstore", "{k}Dest", 2, "{k}Few", "{k}Other")
		},
		asInt, oneSize),
	op("SortedSet.StoreDiff", twoRankings,
		func(k *kit, _ int) client.Op[int64] { return k.destRank.StoreDiffOp(k.fewRanked, k.otherRanked) },
		func(_ *kit, r sender, _ int) redis.Cmder {
			return intCommand(r, "zdiffstore", "{k}Dest", 2, "{k}Few", "{k}Other")
		},
		asInt, oneSize),
}
