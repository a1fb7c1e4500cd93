package main

import (
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/scan"
)

type none = struct{}

// operations pairs Ops with their hand-written forms; mirror images such as PopMax are
// left out. A name starts with the data that it needs. One that ends in * has results
// of different shapes, so only the data that the two forms leave is compared.
var operations = []operation{
	op("Handle.Exists", func(k *kit, _ int) client.Op[bool] { return k.value.ExistsOp() },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.Exists(ctx, "{k}Value") }),
	op("Handle.Delete", func(k *kit, i int) client.Op[bool] { return k.values[i].DeleteOp() },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.Unlink(ctx, k.keys[i]) }),
	op("Handle.Expire", func(k *kit, _ int) client.Op[bool] { return k.value.ExpireOp(time.Hour) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.PExpire(ctx, "{k}Value", time.Hour) }),
	op("Handle.ExpireAt", func(k *kit, _ int) client.Op[bool] { return k.value.ExpireAtOp(future) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.PExpireAt(ctx, "{k}Value", future) }),
	op("Handle.TTL*", func(k *kit, _ int) client.Op[time.Duration] { return k.value.TTLOp() },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.PTTL(ctx, "{k}Value") }),
	op("Handle.Persist", func(k *kit, _ int) client.Op[bool] { return k.value.PersistOp() },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.Persist(ctx, "{k}Value") }),
	op("Handle.Rename*", func(k *kit, i int) client.Op[none] { return k.values[i].RenameOp("{k}Other") },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.Rename(ctx, k.keys[i], "{k}Other") }),
	op("Value.Get", func(k *kit, _ int) client.Op[string] { return k.value.GetOp() },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.Get(ctx, "{k}Value") }),
	op("Value.Set*", func(k *kit, i int) client.Op[none] { return k.values[i].SetOp(k.text[0]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.Set(ctx, k.keys[i], k.text[0], 0) }),
	op("Value.SetIfAbsent", func(k *kit, i int) client.Op[bool] { return k.value.SetIfAbsentOp(k.text[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder {
			return r.SetNX(ctx, "{k}Value", k.text[i], time.Hour)
		}),
	op("Value.SetIfPresent", func(k *kit, i int) client.Op[bool] { return k.values[i].SetIfPresentOp(k.text[0]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.SetXX(ctx, k.keys[i], k.text[0], 0) }),
	op("Value.GetAndSet", func(k *kit, i int) client.Op[string] { return k.values[i].GetAndSetOp(k.text[0]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.GetSet(ctx, k.keys[i], k.text[0]) }),
	op("Value.GetAndDelete", func(k *kit, i int) client.Op[string] { return k.values[i].GetAndDeleteOp() },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.GetDel(ctx, k.keys[i]) }),
	op("Value.GetAndTouch", func(k *kit, _ int) client.Op[string] { return k.session.GetAndTouchOp() },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.GetEx(ctx, "{k}Value", time.Hour) }),
	op("Value.IncrBy", func(k *kit, _ int) client.Op[int64] { return k.number.IncrByOp(1) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.IncrBy(ctx, "{k}Other", 1) }),
	op("Value.IncrByFloat", func(k *kit, _ int) client.Op[float64] { return k.number.IncrByFloatOp(0.5) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.IncrByFloat(ctx, "{k}Other", 0.5) }),
	op("Value.Append", func(k *kit, i int) client.Op[int64] { return k.values[i].AppendOp(k.text[0]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.Append(ctx, k.keys[i], k.text[0]) }),
	op("Value.Len", func(k *kit, _ int) client.Op[int64] { return k.value.LenOp() },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.StrLen(ctx, "{k}Value") }),
	op("Value.CompareAndSwap", func(k *kit, i int) client.Op[bool] { return k.values[i].CompareAndSwapOp(k.text[i], k.text[0]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder {
			return r.EvalSha(ctx, swap.Hash(), k.keys[i:i+1], k.text[i], k.text[0])
		}),
	op("Hash.Get", func(k *kit, i int) client.Op[string] { return k.hash.GetOp(k.names[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.HGet(ctx, "{k}Hash", k.names[i]) }),
	op("Hash.GetMany", func(k *kit, _ int) client.Op[map[string]string] { return k.hash.GetManyOp(k.names[:10]) },
		func(k *kit, r redis.Cmdable, _ int) redis.Cmder { return r.HMGet(ctx, "{k}Hash", k.names[:10]...) }),
	op("Hash.Set*", func(k *kit, i int) client.Op[none] { return k.hash.SetOp(k.names[i], k.text[0]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.HSet(ctx, "{k}Hash", k.names[i], k.text[0]) }),
	op("Hash.SetMany*", func(k *kit, _ int) client.Op[none] { return k.hash.SetManyOp(k.fields) },
		func(k *kit, r redis.Cmdable, _ int) redis.Cmder { return r.HSet(ctx, "{k}Hash", k.fields) }),
	op("Hash.SetWithTTL*", func(k *kit, i int) client.Op[none] { return k.expiring.SetOp(k.names[i], k.text[0]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder {
			return r.EvalSha(ctx, setExpiring.Hash(), []string{"{k}Hash"}, k.names[i], k.text[0])
		}),
	op("Hash.SetIfAbsent", func(k *kit, i int) client.Op[bool] { return k.hash.SetIfAbsentOp(k.names[i], k.text[0]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder {
			return r.HSetNX(ctx, "{k}Hash", k.names[i], k.text[0])
		}),
	op("Hash.Remove", func(k *kit, i int) client.Op[int64] { return k.hash.RemoveOp(k.names[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.HDel(ctx, "{k}Hash", k.names[i]) }),
	op("Hash.Contains", func(k *kit, i int) client.Op[bool] { return k.hash.ContainsOp(k.names[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.HExists(ctx, "{k}Hash", k.names[i]) }),
	op("Hash.Len", func(k *kit, _ int) client.Op[int64] { return k.hash.LenOp() },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.HLen(ctx, "{k}Hash") }),
	op("Hash.IncrBy", func(k *kit, _ int) client.Op[int64] { return k.hash.IncrByOp("n", 1) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.HIncrBy(ctx, "{k}Hash", "n", 1) }),
	op("Hash.IncrByFloat", func(k *kit, _ int) client.Op[float64] { return k.hash.IncrByFloatOp("n", 0.5) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.HIncrByFloat(ctx, "{k}Hash", "n", 0.5) }),
	op("Hash.FieldTTL*", func(k *kit, i int) client.Op[time.Duration] { return k.hash.FieldTTLOp(k.names[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.HPTTL(ctx, "{k}Hash", k.names[i]) }),
	op("Hash.PersistField*", func(k *kit, i int) client.Op[bool] { return k.hash.PersistFieldOp(k.names[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.HPersist(ctx, "{k}Hash", k.names[i]) }),
	op("Struct.GetAll", func(k *kit, _ int) client.Op[map[string]string] { return k.few.GetAllOp() },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.HGetAll(ctx, "{k}Struct") }),
	op("Struct.Fields", func(k *kit, _ int) client.Op[[]string] { return k.few.FieldsOp() },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.HKeys(ctx, "{k}Struct") }),
	op("Struct.Get*", func(k *kit, _ int) client.Op[user] { return k.user.GetOp() },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.HGetAll(ctx, "{k}Struct") }),
	op("Struct.Set*", func(k *kit, _ int) client.Op[none] { return k.user.SetOp(user{k.text[1], 41, true}) },
		func(k *kit, r redis.Cmdable, _ int) redis.Cmder {
			return r.HSet(ctx, "{k}Struct", user{k.text[1], 41, true})
		}),
	op("Set.Add", func(k *kit, i int) client.Op[int64] { return k.set.AddOp(k.names[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.SAdd(ctx, "{k}Set", k.names[i]) }),
	op("Set.Remove", func(k *kit, i int) client.Op[int64] { return k.set.RemoveOp(k.text[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.SRem(ctx, "{k}Set", k.text[i]) }),
	op("Set.Contains", func(k *kit, i int) client.Op[bool] { return k.set.ContainsOp(k.text[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.SIsMember(ctx, "{k}Set", k.text[i]) }),
	op("Set.ContainsMany", func(k *kit, _ int) client.Op[[]bool] { return k.set.ContainsManyOp(k.text[:3]) },
		func(k *kit, r redis.Cmdable, _ int) redis.Cmder {
			return r.SMIsMember(ctx, "{k}Set", k.text[0], k.text[1], k.text[2])
		}),
	op("Set.Len", func(k *kit, _ int) client.Op[int64] { return k.set.LenOp() },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.SCard(ctx, "{k}Set") }),
	op("Set.Members", func(k *kit, _ int) client.Op[[]string] { return k.fewSet.MembersOp() },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.SMembers(ctx, "{k}Few") }),
	op("Set.Random", func(k *kit, _ int) client.Op[[]string] { return k.set.RandomOp(3) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.SRandMemberN(ctx, "{k}Set", 3) }),
	op("Set.Pop", func(k *kit, _ int) client.Op[string] { return k.set.PopOp() },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.SPop(ctx, "{k}Set") }),
	op("Set.Move", func(k *kit, i int) client.Op[bool] { return k.set.MoveOp(k.text[i], k.fewSet) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.SMove(ctx, "{k}Set", "{k}Few", k.text[i]) }),
	op("Set.Intersect", func(k *kit, _ int) client.Op[[]string] { return k.set.IntersectOp(k.fewSet) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.SInter(ctx, "{k}Set", "{k}Few") }),
	op("Set.StoreIntersect", func(k *kit, _ int) client.Op[int64] { return k.fewSet.StoreIntersectOp(k.set, k.fewSet) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder {
			return r.SInterStore(ctx, "{k}Few", "{k}Set", "{k}Few")
		}),
	op("Ranked.Add", func(k *kit, i int) client.Op[bool] { return k.ranked.AddOp(k.text[i], 0.5) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder {
			return r.ZAdd(ctx, "{k}Ranked", redis.Z{Member: k.text[i], Score: 0.5})
		}),
	op("Ranked.IncrBy", func(k *kit, i int) client.Op[float64] { return k.ranked.IncrByOp(k.text[i], 0.5) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.ZIncrBy(ctx, "{k}Ranked", 0.5, k.text[i]) }),
	op("Ranked.Remove", func(k *kit, i int) client.Op[int64] { return k.ranked.RemoveOp(k.text[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.ZRem(ctx, "{k}Ranked", k.text[i]) }),
	op("Ranked.Score", func(k *kit, i int) client.Op[float64] { return k.ranked.ScoreOp(k.text[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.ZScore(ctx, "{k}Ranked", k.text[i]) }),
	op("Ranked.RevRank", func(k *kit, i int) client.Op[int64] { return k.ranked.RevRankOp(k.text[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.ZRevRank(ctx, "{k}Ranked", k.text[i]) }),
	op("Ranked.RevRange", func(k *kit, _ int) client.Op[[]scan.Scored[string]] { return k.ranked.RevRangeOp(0, 9) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.ZRevRangeWithScores(ctx, "{k}Ranked", 0, 9) }),
	op("Ranked.RangeByScore", func(k *kit, _ int) client.Op[[]scan.Scored[string]] {
		return k.ranked.RangeByScoreOp(bound.Scores{First: 5, Last: 14}, bound.Page{})
	},
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder {
			return r.ZRangeByScoreWithScores(ctx, "{k}Ranked", &redis.ZRangeBy{Min: "5", Max: "14"})
		}),
	op("Ranked.CountByScore", func(k *kit, _ int) client.Op[int64] { return k.ranked.CountByScoreOp(bound.Scores{First: 5, Last: 14}) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.ZCount(ctx, "{k}Ranked", "5", "14") }),
	op("Ranked.PopMin", func(k *kit, _ int) client.Op[[]scan.Scored[string]] { return k.ranked.PopMinOp(1) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.ZPopMin(ctx, "{k}Ranked", 1) }),
	op("Ranked.RemoveRange", func(k *kit, _ int) client.Op[int64] { return k.ranked.RemoveRangeOp(0, 0) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.ZRemRangeByRank(ctx, "{k}Ranked", 0, 0) }),
	op("List.Push", func(k *kit, i int) client.Op[int64] { return k.list.PushOp(bound.Back, k.text[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.RPush(ctx, "{k}List", k.text[i]) }),
	op("List.Pop", func(k *kit, _ int) client.Op[string] { return k.list.PopOp(bound.Front) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.LPop(ctx, "{k}List") }),
	op("List.Move", func(k *kit, _ int) client.Op[string] { return k.list.MoveOp(bound.Front, k.list, bound.Back) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder {
			return r.LMove(ctx, "{k}List", "{k}List", "left", "right")
		}),
	op("List.Get", func(k *kit, _ int) client.Op[string] { return k.list.GetOp(3) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.LIndex(ctx, "{k}List", 3) }),
	op("List.Set*", func(k *kit, i int) client.Op[none] { return k.list.SetOp(3, k.text[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.LSet(ctx, "{k}List", 3, k.text[i]) }),
	op("List.Range", func(k *kit, _ int) client.Op[[]string] { return k.list.RangeOp(0, 9) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.LRange(ctx, "{k}List", 0, 9) }),
	op("List.Index", func(k *kit, _ int) client.Op[int64] { return k.list.IndexOp(bound.Front, k.text[3]) },
		func(k *kit, r redis.Cmdable, _ int) redis.Cmder {
			return r.LPos(ctx, "{k}List", k.text[3], redis.LPosArgs{})
		}),
	op("List.Remove", func(k *kit, i int) client.Op[int64] { return k.list.RemoveOp(k.text[i], 1) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.LRem(ctx, "{k}List", 1, k.text[i]) }),
	op("List.Trim*", func(k *kit, _ int) client.Op[none] { return k.list.TrimOp(1, -1) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.LTrim(ctx, "{k}List", 1, -1) }),
	op("HLL.Add", func(k *kit, i int) client.Op[none] { return k.hll.AddOp(k.names[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.PFAdd(ctx, "{k}HLL", k.names[i]) }),
	op("HLL.AddChanged", func(k *kit, i int) client.Op[bool] { return k.hll.AddChangedOp(k.text[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.PFAdd(ctx, "{k}HLL", k.text[i]) }),
	op("HLL.Count", func(k *kit, _ int) client.Op[int64] { return k.hll.CountOp() },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.PFCount(ctx, "{k}HLL") }),
	op("HLL.CountUnion", func(k *kit, _ int) client.Op[int64] { return k.hll.CountUnionOp(k.hll) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.PFCount(ctx, "{k}HLL", "{k}HLL") }),
	op("Bits.Set", func(k *kit, i int) client.Op[bool] { return k.bits.SetOp(int64(i), true) },
		func(_ *kit, r redis.Cmdable, i int) redis.Cmder { return r.SetBit(ctx, "{k}Bits", int64(i), 1) }),
	op("Bits.Get", func(k *kit, i int) client.Op[bool] { return k.bits.GetOp(int64(i)) },
		func(_ *kit, r redis.Cmdable, i int) redis.Cmder { return r.GetBit(ctx, "{k}Bits", int64(i)) }),
	op("Bits.Count", func(k *kit, _ int) client.Op[int64] { return k.bits.CountOp() },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.BitCount(ctx, "{k}Bits", nil) }),
	op("Bits.CountRange", func(k *kit, _ int) client.Op[int64] { return k.bits.CountRangeOp(3, 44) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder {
			return r.BitCount(ctx, "{k}Bits", &redis.BitCount{Start: 3, End: 44, Unit: "BIT"})
		}),
	op("Bits.Find", func(k *kit, _ int) client.Op[int64] { return k.bits.FindOp(3, 44, true) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.BitPosSpan(ctx, "{k}Bits", 1, 3, 44, "bit") }),
	op("Bits.Field*", func(k *kit, _ int) client.Op[uint8] { return k.field.IncrByOp(8, 1) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder {
			return r.BitField(ctx, "{k}Bits", "overflow", "sat", "incrby", "u8", 8, 1)
		}),
	op("Bits.Mark", func(k *kit, i int) client.Op[bool] { return k.days.MarkOp(origin.AddDate(0, 0, i)) },
		func(_ *kit, r redis.Cmdable, i int) redis.Cmder {
			return r.SetBit(ctx, "{k}Bits", int64(origin.AddDate(0, 0, i).Sub(origin).Hours()/24), 1)
		}),
	op("Geo.Add*", func(k *kit, i int) client.Op[none] { return k.geo.AddOp(k.text[i], center) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder {
			return r.GeoAdd(ctx, "{k}Geo", &redis.GeoLocation{Name: k.text[i], Longitude: center.Lon, Latitude: center.Lat})
		}),
	op("Geo.Position*", func(k *kit, i int) client.Op[geo.Point] { return k.geo.PositionOp(k.text[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.GeoPos(ctx, "{k}Geo", k.text[i]) }),
	op("Geo.Geohash*", func(k *kit, i int) client.Op[string] { return k.geo.GeohashOp(k.text[i]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder { return r.GeoHash(ctx, "{k}Geo", k.text[i]) }),
	op("Geo.Distance", func(k *kit, i int) client.Op[geo.Distance] { return k.geo.DistanceOp(k.text[i], k.text[1]) },
		func(k *kit, r redis.Cmdable, i int) redis.Cmder {
			return r.GeoDist(ctx, "{k}Geo", k.text[i], k.text[1], "m")
		}),
	op("Geo.Within", func(k *kit, _ int) client.Op[[]geo.Hit[string]] { return k.geo.WithinOp(center, 10*geo.Kilometer) },
		func(_ *kit, r redis.Cmdable, _ int) redis.Cmder { return r.GeoSearchLocation(ctx, "{k}Geo", nearby) }),
}
