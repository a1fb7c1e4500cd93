package main

import (
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/pipeline"
)

// rows is the number of elements in each key, and of calls in a batch.
const rows = 200

type user struct {
	Name  string `redis:"name"`
	Age   int    `redis:"age"`
	Admin bool   `redis:"admin"`
}

var (
	origin = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	future = origin.AddDate(100, 0, 0)
	center = geo.Point{Lon: 104, Lat: 30}
	nearby = &redis.GeoSearchLocationQuery{WithCoord: true, WithDist: true, GeoSearchQuery: redis.GeoSearchQuery{
		Longitude: center.Lon, Latitude: center.Lat, Radius: 10, RadiusUnit: "km", Sort: "asc",
	}}

	swap        = redis.NewScript(`if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end redis.call('SET', KEYS[1], ARGV[2], 'KEEPTTL') return 1`)
	setExpiring = redis.NewScript(`redis.call('HSET', KEYS[1], ARGV[1], ARGV[2]) return redis.call('PEXPIRE', KEYS[1], 3600000)`)
)

// kit is the handles and inputs of the operations.
type kit struct {
	site              *Site
	owner             *harness.Server // of the keys, which share a hash tag
	keys, names, text []string
	fields            map[string]string

	value, session, number *bound.Value[string]
	values                 []*bound.Value[string]
	hash, expiring, few    *bound.Hash[string]
	user                   *bound.Struct[user]
	set, fewSet            *bound.Set[string]
	ranked                 *bound.SortedSet[string]
	list                   *bound.List[string]
	hll                    *bound.HLL[string]
	bits                   *bound.BitSet
	field                  *bound.BitField[uint8]
	days                   *bound.Calendar
	geo                    *geo.Ops[string]
}

func newKit(s *Site, auto bool, size int) *kit {
	c := s.Kit
	if auto {
		c = pipeline.Auto(c)
	}
	k := &kit{
		site: s, keys: numbered("{k}", rows), names: numbered("f", rows), text: numbered(strings.Repeat("v", size-3), rows),
		value: bound.NewValue[string](c, "{k}Value"), number: bound.NewValue[string](c, "{k}Other"),
		hash: bound.NewHash[string](c, "{k}Hash"), few: bound.NewHash[string](c, "{k}Struct"), user: bound.NewStruct[user](c, "{k}Struct"),
		set: bound.NewSet[string](c, "{k}Set"), fewSet: bound.NewSet[string](c, "{k}Few"), ranked: bound.NewSortedSet[string](c, "{k}Ranked"),
		list: bound.NewList[string](c, "{k}List"), hll: bound.NewHLL[string](c, "{k}HLL"), geo: geo.New[string](c, "{k}Geo"),
		bits: bound.NewBitSet(c, "{k}Bits"), days: bound.NewCalendar(c, "{k}Bits", origin),
		field: bound.NewBitField[uint8](c, "{k}Bits", bound.BitFieldOptions{Overflow: bound.Saturate}),
	}
	k.session, k.expiring = k.value.WithTTL(time.Hour), k.hash.WithTTL(time.Hour)
	k.fields = map[string]string{"a": k.text[0], "b": k.text[1], "c": k.text[2]}
	for _, key := range k.keys {
		k.values = append(k.values, bound.NewValue[string](c, key))
	}
	for _, server := range s.servers {
		if server.Do("exists", "{k}") == nil {
			k.owner = server
		}
	}
	check(swap.Load(ctx, k.owner.Admin).Err())
	check(setExpiring.Load(ctx, k.owner.Admin).Err())
	return k
}

// reset stores the data that the operation called name needs.
func (k *kit) reset(name string) {
	kind, _, _ := strings.Cut(name, ".")
	args := []any{map[string]string{"Hash": "hset", "Set": "sadd", "Ranked": "zadd", "List": "rpush", "HLL": "pfadd", "Geo": "geoadd"}[kind], "{k}" + kind}
	switch kind {
	case "Handle", "Value":
		args = []any{"mset", "{k}Value", k.text[0]}
	case "Struct":
		args = []any{"hset", "{k}Struct", "name", k.text[0], "age", 40, "admin", 0}
	case "Bits":
		args = []any{"set", "{k}Bits", k.text[0]}
	}
	for i, text := range k.text {
		switch kind {
		case "Handle", "Value":
			args = append(args, k.keys[i], text)
		case "Hash":
			args = append(args, k.names[i], text)
		case "Set", "List", "HLL":
			args = append(args, text)
		case "Ranked":
			args = append(args, i, text)
		case "Geo":
			args = append(args, center.Lon+float64(i)/100, center.Lat, text)
		}
	}
	pipe := k.owner.Admin.Pipeline()
	pipe.FlushAll(ctx)
	pipe.Do(ctx, args...)
	pipe.SAdd(ctx, "{k}Few", k.text[:10])
	must(pipe.Exec(ctx))
}

// size returns the number of elements that the operation called name has left.
func (k *kit) size(name string) any {
	kind, _, _ := strings.Cut(name, ".")
	return must(k.owner.Admin.Do(ctx, map[string]string{"Set": "scard", "List": "llen", "HLL": "pfcount"}[kind], "{k}"+kind).Result())
}
