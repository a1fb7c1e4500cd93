package integration

import (
	"maps"
	"slices"
	"time"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/scan"
)

// handleCall is a public call of a handle. Its name starts with the handle's type, and
// what follows a comma tells two uses of one method apart.
type handleCall struct {
	name string
	run  func(h *everyHandle) (any, error)
}

// expiringCalls are the writes that apply their handle's expiry. After seedFor, each one
// succeeds, and each one that can empty its key does so.
var expiringCalls = []handleCall{
	{"Value.Set", func(h *everyHandle) (any, error) { return nil, h.value.Set(h.ctx, 2) }},
	{"Value.SetIfAbsent", func(h *everyHandle) (any, error) { return h.value.SetIfAbsent(h.ctx, 2) }},
	{"Value.SetIfPresent", func(h *everyHandle) (any, error) { return h.value.SetIfPresent(h.ctx, 2) }},
	{"Value.GetAndSet", func(h *everyHandle) (any, error) { return h.value.GetAndSet(h.ctx, 2) }},
	{"Value.GetAndTouch", func(h *everyHandle) (any, error) { return h.value.GetAndTouch(h.ctx) }},
	{"Value.IncrBy", func(h *everyHandle) (any, error) { return h.value.IncrBy(h.ctx, 1) }},
	{"Value.IncrByFloat", func(h *everyHandle) (any, error) { return h.float.IncrByFloat(h.ctx, 0.5) }},
	{"Value.Append", func(h *everyHandle) (any, error) { return h.text.Append(h.ctx, "x") }},
	{"Value.CompareAndSwap", func(h *everyHandle) (any, error) { return h.value.CompareAndSwap(h.ctx, 1, 2) }},

	{"Hash.Set", func(h *everyHandle) (any, error) { return nil, h.hash.Set(h.ctx, "f", 2) }},
	{"Hash.SetMany", func(h *everyHandle) (any, error) { return nil, h.hash.SetMany(h.ctx, h.fields()) }},
	{"Hash.SetSeq", func(h *everyHandle) (any, error) { return nil, h.hash.SetSeq(h.ctx, maps.All(h.fields())) }},
	{"Hash.SetIfAbsent", func(h *everyHandle) (any, error) { return h.hash.SetIfAbsent(h.ctx, "g", 2) }},
	{"Hash.Remove", func(h *everyHandle) (any, error) { return h.hash.Remove(h.ctx, append(numbered("f", h.size), "f")...) }},
	{"Hash.IncrBy", func(h *everyHandle) (any, error) { return h.hash.IncrBy(h.ctx, "f", 1) }},
	{"Hash.IncrByFloat", func(h *everyHandle) (any, error) { return h.floats.IncrByFloat(h.ctx, "f", 0.5) }},

	{"Struct.Set", func(h *everyHandle) (any, error) { return nil, h.record.Set(h.ctx, twoFields{F: 2}) }},
	{"Struct.Replace", func(h *everyHandle) (any, error) { return nil, h.record.Replace(h.ctx, twoFields{G: 2}) }},

	{"Set.Add", func(h *everyHandle) (any, error) { return h.set.Add(h.ctx, h.items()...) }},
	{"Set.AddSeq", func(h *everyHandle) (any, error) { return h.set.AddSeq(h.ctx, slices.Values(h.items())) }},
	{"Set.Remove", func(h *everyHandle) (any, error) { return h.set.Remove(h.ctx, h.items()...) }},
	{"Set.Pop", func(h *everyHandle) (any, error) { return h.set.Pop(h.ctx) }},
	{"Set.PopN", func(h *everyHandle) (any, error) { return h.set.PopN(h.ctx, 5) }},
	{"Set.Move", func(h *everyHandle) (any, error) { return h.other.set.Move(h.ctx, 1, h.set) }},
	{"Set.StoreUnion", func(h *everyHandle) (any, error) { return h.set.StoreUnion(h.ctx, h.other.set) }},
	{"Set.StoreIntersect", func(h *everyHandle) (any, error) { return h.set.StoreIntersect(h.ctx, h.other.set) }},
	{"Set.StoreDiff", func(h *everyHandle) (any, error) { return h.set.StoreDiff(h.ctx, h.other.set) }},
	{"Set.StoreDiff, to nothing", func(h *everyHandle) (any, error) { return h.set.StoreDiff(h.ctx, h.set, h.other.set) }},

	{"SortedSet.Add", func(h *everyHandle) (any, error) { return h.sorted.Add(h.ctx, 2, 2) }},
	{"SortedSet.AddIfAbsent", func(h *everyHandle) (any, error) { return h.sorted.AddIfAbsent(h.ctx, 2, 2) }},
	{"SortedSet.AddIfHigher", func(h *everyHandle) (any, error) { return h.sorted.AddIfHigher(h.ctx, 1, 2) }},
	{"SortedSet.AddMany", func(h *everyHandle) (any, error) { return h.sorted.AddMany(h.ctx, h.scored()) }},
	{"SortedSet.AddSeq", func(h *everyHandle) (any, error) { return h.sorted.AddSeq(h.ctx, slices.All(make([]float64, h.size))) }},
	{"SortedSet.IncrBy", func(h *everyHandle) (any, error) { return h.sorted.IncrBy(h.ctx, 1, 2) }},
	{"SortedSet.Remove", func(h *everyHandle) (any, error) { return h.sorted.Remove(h.ctx, h.items()...) }},
	{"SortedSet.RemoveRange", func(h *everyHandle) (any, error) { return h.sorted.RemoveRange(h.ctx, 0, -1) }},
	{"SortedSet.RemoveByScore", func(h *everyHandle) (any, error) { return h.sorted.RemoveByScore(h.ctx, bound.Scores{Last: 9}) }},
	{"SortedSet.PopMin", func(h *everyHandle) (any, error) { return h.sorted.PopMin(h.ctx, 1) }},
	{"SortedSet.PopMax", func(h *everyHandle) (any, error) { return h.sorted.PopMax(h.ctx, 1) }},
	{"SortedSet.StoreUnion", func(h *everyHandle) (any, error) { return h.sorted.StoreUnion(h.ctx, h.other.sorted) }},
	{"SortedSet.StoreIntersect", func(h *everyHandle) (any, error) { return h.sorted.StoreIntersect(h.ctx, h.other.sorted) }},
	{"SortedSet.StoreDiff", func(h *everyHandle) (any, error) { return h.sorted.StoreDiff(h.ctx, h.other.sorted) }},
	{"SortedSet.StoreDiff, to nothing", func(h *everyHandle) (any, error) { return h.sorted.StoreDiff(h.ctx, h.sorted, h.other.sorted) }},

	{"List.Push", func(h *everyHandle) (any, error) { return h.list.Push(h.ctx, bound.Back, h.items()...) }},
	{"List.PushSeq", func(h *everyHandle) (any, error) { return h.list.PushSeq(h.ctx, bound.Back, slices.Values(h.items())) }},
	{"List.PushIfPresent", func(h *everyHandle) (any, error) { return h.list.PushIfPresent(h.ctx, bound.Back, 2) }},
	{"List.Pop", func(h *everyHandle) (any, error) { return h.list.Pop(h.ctx, bound.Front) }},
	{"List.PopN", func(h *everyHandle) (any, error) { return h.list.PopN(h.ctx, bound.Back, 5) }},
	{"List.Move", func(h *everyHandle) (any, error) { return h.other.list.Move(h.ctx, bound.Front, h.list, bound.Back) }},
	{"List.Set", func(h *everyHandle) (any, error) { return nil, h.list.Set(h.ctx, 0, 2) }},
	{"List.Insert", func(h *everyHandle) (any, error) { return h.list.Insert(h.ctx, bound.Front, 1, 2) }},
	{"List.Remove", func(h *everyHandle) (any, error) { return h.list.Remove(h.ctx, 1, 0) }},
	{"List.Trim", func(h *everyHandle) (any, error) { return nil, h.list.Trim(h.ctx, 1, 0) }},

	{"HLL.Add", func(h *everyHandle) (any, error) { return nil, h.hll.Add(h.ctx, h.items()...) }},
	{"HLL.AddSeq", func(h *everyHandle) (any, error) { return nil, h.hll.AddSeq(h.ctx, slices.Values(h.items())) }},
	{"HLL.AddChanged", func(h *everyHandle) (any, error) { return h.hll.AddChanged(h.ctx, h.items()...) }},
	{"HLL.Merge", func(h *everyHandle) (any, error) { return nil, h.hll.Merge(h.ctx, h.other.hll) }},

	{"BitSet.Set", func(h *everyHandle) (any, error) { return h.bits.Set(h.ctx, 9, true) }},
	{"BitSet.SetMany", func(h *everyHandle) (any, error) { return nil, h.bits.SetMany(h.ctx, h.offsets(), true) }},
	{"BitSet.SetSeq", func(h *everyHandle) (any, error) { return nil, h.bits.SetSeq(h.ctx, slices.Values(h.offsets()), true) }},
	{"BitSet.SetRange", func(h *everyHandle) (any, error) { return nil, h.bits.SetRange(h.ctx, 3, 3+100*int64(h.size), true) }},
	{"BitSet.SetBytes", func(h *everyHandle) (any, error) { return nil, h.bits.SetBytes(h.ctx, []byte("ab")) }},
	{"BitSet.Store", func(h *everyHandle) (any, error) { return h.bits.Store(h.ctx, bound.Or, h.other.bits) }},
	{"BitSet.StoreComplement", func(h *everyHandle) (any, error) { return h.bits.StoreComplement(h.ctx, h.other.bits, 99) }},

	{"BitField.Set", func(h *everyHandle) (any, error) { return h.packed.Set(h.ctx, 8, 2) }},
	{"BitField.IncrBy", func(h *everyHandle) (any, error) { return h.packed.IncrBy(h.ctx, 8, 2) }},

	{"Calendar.Mark", func(h *everyHandle) (any, error) { return h.days.Mark(h.ctx, someDay) }},
	{"Calendar.Unmark", func(h *everyHandle) (any, error) { return h.days.Unmark(h.ctx, someDay) }},

	{"geo.Add", func(h *everyHandle) (any, error) { return nil, h.places.Add(h.ctx, 2, somePoint) }},
	{"geo.AddMany", func(h *everyHandle) (any, error) { return nil, h.places.AddMany(h.ctx, h.located()) }},
	{"geo.AddSeq", func(h *everyHandle) (any, error) {
		return nil, h.places.AddSeq(h.ctx, slices.All(make([]geo.Point, h.size)))
	}},
	{"geo.AddIfAbsent", func(h *everyHandle) (any, error) { return h.places.AddIfAbsent(h.ctx, 2, somePoint) }},
	{"geo.AddIfPresent", func(h *everyHandle) (any, error) { return h.places.AddIfPresent(h.ctx, 1, geo.Point{}) }},
	{"geo.AddManyIfAbsent", func(h *everyHandle) (any, error) { return h.places.AddManyIfAbsent(h.ctx, h.located()) }},
	{"geo.AddManyIfPresent", func(h *everyHandle) (any, error) { return h.places.AddManyIfPresent(h.ctx, h.located()) }},
	{"geo.Remove", func(h *everyHandle) (any, error) { return h.places.Remove(h.ctx, h.items()...) }},
	{"geo.StoreSearch", func(h *everyHandle) (any, error) {
		return h.places.StoreSearch(h.ctx, h.other.places, somePoint, someCircle)
	}},
	{"geo.StoreSearch, to nothing", func(h *everyHandle) (any, error) {
		return h.places.StoreSearch(h.ctx, h.other.places, geo.Point{}, someCircle)
	}},
	{"geo.StoreSearchAround", func(h *everyHandle) (any, error) {
		return h.places.StoreSearchAround(h.ctx, h.other.places, 1, someCircle)
	}},

	{"bloom.Add", func(h *everyHandle) (any, error) { return h.filter.Add(h.ctx, 2) }},
	{"bloom.AddMany", func(h *everyHandle) (any, error) { return h.filter.AddMany(h.ctx, h.items()) }},
}

// otherCalls are the remaining calls, but for scans.
var otherCalls = []handleCall{
	{"Value.Get", func(h *everyHandle) (any, error) { return h.value.Get(h.ctx) }},
	{"Value.Len", func(h *everyHandle) (any, error) { return h.value.Len(h.ctx) }},
	{"Value.GetAndDelete", func(h *everyHandle) (any, error) { return h.value.GetAndDelete(h.ctx) }},

	{"Handle.Exists", func(h *everyHandle) (any, error) { return h.value.Exists(h.ctx) }},
	{"Handle.Delete", func(h *everyHandle) (any, error) { return h.value.Delete(h.ctx) }},
	{"Handle.Expire", func(h *everyHandle) (any, error) { return h.value.Expire(h.ctx, time.Hour) }},
	{"Handle.ExpireAt", func(h *everyHandle) (any, error) { return h.value.ExpireAt(h.ctx, time.Now().Add(time.Hour)) }},
	{"Handle.TTL", func(h *everyHandle) (any, error) { return h.value.TTL(h.ctx) }},
	{"Handle.Persist", func(h *everyHandle) (any, error) { return h.value.Persist(h.ctx) }},
	{"Handle.Rename", func(h *everyHandle) (any, error) { return nil, h.value.Rename(h.ctx, otherKey) }},

	{"Hash.Get", func(h *everyHandle) (any, error) { return h.hash.Get(h.ctx, "f") }},
	{"Hash.GetMany", func(h *everyHandle) (any, error) { return h.hash.GetMany(h.ctx, numbered("f", h.size)) }},
	{"Hash.GetAll", func(h *everyHandle) (any, error) { return h.hash.GetAll(h.ctx) }},
	{"Hash.Fields", func(h *everyHandle) (any, error) { return h.hash.Fields(h.ctx) }},
	{"Hash.Contains", func(h *everyHandle) (any, error) { return h.hash.Contains(h.ctx, "f") }},
	{"Hash.Len", func(h *everyHandle) (any, error) { return h.hash.Len(h.ctx) }},
	{"Hash.ExpireField", func(h *everyHandle) (any, error) { return h.hash.ExpireField(h.ctx, "f", time.Hour) }},
	{"Hash.FieldTTL", func(h *everyHandle) (any, error) { return h.hash.FieldTTL(h.ctx, "f") }},
	{"Hash.PersistField", func(h *everyHandle) (any, error) { return h.hash.PersistField(h.ctx, "f") }},

	{"Struct.Get", func(h *everyHandle) (any, error) { return h.record.Get(h.ctx) }},

	{"Set.Contains", func(h *everyHandle) (any, error) { return h.set.Contains(h.ctx, 1) }},
	{"Set.ContainsMany", func(h *everyHandle) (any, error) { return h.set.ContainsMany(h.ctx, h.items()) }},
	{"Set.Len", func(h *everyHandle) (any, error) { return h.set.Len(h.ctx) }},
	{"Set.Members", func(h *everyHandle) (any, error) { return h.set.Members(h.ctx) }},
	{"Set.Random", func(h *everyHandle) (any, error) { return h.set.Random(h.ctx, 1) }},
	{"Set.Union", func(h *everyHandle) (any, error) { return h.set.Union(h.ctx, h.other.set) }},
	{"Set.Intersect", func(h *everyHandle) (any, error) { return h.set.Intersect(h.ctx, h.other.set) }},
	{"Set.Diff", func(h *everyHandle) (any, error) { return h.set.Diff(h.ctx, h.other.set) }},

	{"SortedSet.Score", func(h *everyHandle) (any, error) { return h.sorted.Score(h.ctx, 1) }},
	{"SortedSet.Rank", func(h *everyHandle) (any, error) { return h.sorted.Rank(h.ctx, 1) }},
	{"SortedSet.RevRank", func(h *everyHandle) (any, error) { return h.sorted.RevRank(h.ctx, 1) }},
	{"SortedSet.Len", func(h *everyHandle) (any, error) { return h.sorted.Len(h.ctx) }},
	{"SortedSet.Random", func(h *everyHandle) (any, error) { return h.sorted.Random(h.ctx, 1) }},
	{"SortedSet.Range", func(h *everyHandle) (any, error) { return h.sorted.Range(h.ctx, 0, -1) }},
	{"SortedSet.RevRange", func(h *everyHandle) (any, error) { return h.sorted.RevRange(h.ctx, 0, -1) }},
	{"SortedSet.RangeByScore", func(h *everyHandle) (any, error) {
		return h.sorted.RangeByScore(h.ctx, bound.Scores{Last: 9}, bound.Page{})
	}},
	{"SortedSet.RangeByLex", func(h *everyHandle) (any, error) { return h.sorted.RangeByLex(h.ctx, 0, 9, bound.Page{}) }},
	{"SortedSet.CountByScore", func(h *everyHandle) (any, error) { return h.sorted.CountByScore(h.ctx, bound.Scores{Last: 9}) }},

	{"List.Get", func(h *everyHandle) (any, error) { return h.list.Get(h.ctx, 0) }},
	{"List.Range", func(h *everyHandle) (any, error) { return h.list.Range(h.ctx, 0, -1) }},
	{"List.Index", func(h *everyHandle) (any, error) { return h.list.Index(h.ctx, bound.Front, 1) }},
	{"List.Len", func(h *everyHandle) (any, error) { return h.list.Len(h.ctx) }},
	{"List.WaitPop", func(h *everyHandle) (any, error) { return h.list.WaitPop(h.ctx, bound.Front) }},

	{"HLL.Count", func(h *everyHandle) (any, error) { return h.hll.Count(h.ctx) }},
	{"HLL.CountUnion", func(h *everyHandle) (any, error) { return h.hll.CountUnion(h.ctx, h.other.hll) }},

	{"BitSet.Get", func(h *everyHandle) (any, error) { return h.bits.Get(h.ctx, 1) }},
	{"BitSet.GetMany", func(h *everyHandle) (any, error) { return h.bits.GetMany(h.ctx, h.offsets()) }},
	{"BitSet.Count", func(h *everyHandle) (any, error) { return h.bits.Count(h.ctx) }},
	{"BitSet.CountRange", func(h *everyHandle) (any, error) { return h.bits.CountRange(h.ctx, 1, 99) }},
	{"BitSet.CountWith", func(h *everyHandle) (any, error) { return h.bits.CountWith(h.ctx, bound.And, h.other.bits) }},
	{"BitSet.CountComplement", func(h *everyHandle) (any, error) { return h.bits.CountComplement(h.ctx, 99) }},
	{"BitSet.Find", func(h *everyHandle) (any, error) { return h.bits.Find(h.ctx, 0, 99, true) }},
	{"BitSet.Bytes", func(h *everyHandle) (any, error) { return h.bits.Bytes(h.ctx) }},
	{"BitSet.Ones", func(h *everyHandle) (any, error) { return scan.Collect(h.bits.Ones(h.ctx)) }},

	{"BitField.Get", func(h *everyHandle) (any, error) { return h.packed.Get(h.ctx, 0) }},

	{"Calendar.Has", func(h *everyHandle) (any, error) { return h.days.Has(h.ctx, someDay) }},
	{"Calendar.Count", func(h *everyHandle) (any, error) { return h.days.Count(h.ctx, someDay, someDay) }},
	{"Calendar.Days", func(h *everyHandle) (any, error) { return h.days.Days(h.ctx, someDay, someDay) }},
	{"Calendar.Streak", func(h *everyHandle) (any, error) { return h.days.Streak(h.ctx, someDay) }},
	{"Calendar.LongestStreak", func(h *everyHandle) (any, error) { return h.days.LongestStreak(h.ctx, someDay, someDay) }},

	{"geo.Len", func(h *everyHandle) (any, error) { return h.places.Len(h.ctx) }},
	{"geo.Position", func(h *everyHandle) (any, error) { return h.places.Position(h.ctx, 1) }},
	{"geo.Geohash", func(h *everyHandle) (any, error) { return h.places.Geohash(h.ctx, 1) }},
	{"geo.Distance", func(h *everyHandle) (any, error) { return h.places.Distance(h.ctx, 1, 1) }},
	{"geo.Within", func(h *everyHandle) (any, error) { return h.places.Within(h.ctx, somePoint, geo.Kilometer) }},
	{"geo.Search", func(h *everyHandle) (any, error) { return h.places.Search(h.ctx, somePoint, someCircle) }},
	{"geo.SearchAround", func(h *everyHandle) (any, error) { return h.places.SearchAround(h.ctx, 1, someCircle) }},
	{"geo.Inside", func(h *everyHandle) (any, error) {
		return h.places.Inside(h.ctx, []geo.Point{{}, {Lon: 20}, {Lat: 20}})
	}},
	{"geo.Nearest", func(h *everyHandle) (any, error) { return h.places.Nearest(h.ctx, geo.Point{Lon: 60}, 2) }},

	{"bloom.Info", func(h *everyHandle) (any, error) { return h.filter.Info(h.ctx) }},
	{"bloom.Contains", func(h *everyHandle) (any, error) { return h.filter.Contains(h.ctx, 1) }},
	{"bloom.ContainsMany", func(h *everyHandle) (any, error) { return h.filter.ContainsMany(h.ctx, h.items()) }},
	{"bloom.Create", func(h *everyHandle) (any, error) { return h.filter.Create(h.ctx) }},
	{"bloom.Build", func(h *everyHandle) (any, error) { return nil, h.filter.Build(h.ctx, rows(h.items()...)) }},
	{"bloom.Delete", func(h *everyHandle) (any, error) { return h.filter.Delete(h.ctx) }},

	{"bloom.Rolling.Add", func(h *everyHandle) (any, error) { return h.rolling.Add(h.ctx, 1) }},
	{"bloom.Rolling.AddMany", func(h *everyHandle) (any, error) { return h.rolling.AddMany(h.ctx, h.items()) }},
	{"bloom.Rolling.Contains", func(h *everyHandle) (any, error) { return h.rolling.Contains(h.ctx, 1) }},
	{"bloom.Rolling.ContainsMany", func(h *everyHandle) (any, error) { return h.rolling.ContainsMany(h.ctx, h.items()) }},
	{"bloom.Rolling.Delete", func(h *everyHandle) (any, error) { return h.rolling.Delete(h.ctx) }},
}
