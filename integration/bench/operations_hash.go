package main

import (
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/client"
)

type user struct {
	Name  string `redis:"name"`
	Age   int    `redis:"age"`
	Admin bool   `redis:"admin,omitempty"`
}

var (
	hashData = &fixture{commands: func(k *kit) [][]any {
		return [][]any{filling("hset", "{k}Hash", rows, func(i int) []any { return []any{fieldNames[i], k.text[i]} })}
	}}
	userData = &fixture{commands: func(k *kit) [][]any {
		return [][]any{{"hset", "{k}Struct", "name", k.text[0], "age", 40, "admin", 1}}
	}}

	setExpiring = peerScript(`redis.call('HSET', KEYS[1], ARGV[1], ARGV[2]) return redis.call('PEXPIRE', KEYS[1], '3600000')`)
	// replaceUser stores a user who is no admin.
	replaceUser = peerScript(`redis.call('HSET', KEYS[1], 'name', ARGV[1], 'age', ARGV[2]) return redis.call('HDEL', KEYS[1], 'admin')`)

	asMap          = plain((*redis.MapStringStringCmd).Result, rueidis.RedisResult.AsStrMap)
	asFieldTTL     = then(asInts, func(ms []int64) time.Duration { return ttlOf(ms[0]) })
	asFieldChanged = then(asInts, func(codes []int64) bool { return codes[0] > 0 })

	// asFound reads an HMGET of the first of fieldNames.
	asFound = reader[map[string]string]{
		func(cmd redis.Cmder) map[string]string {
			values := must(cmd.(*redis.SliceCmd).Result())
			found := make(map[string]string, len(values))
			for i, value := range values {
				if text, ok := value.(string); ok {
					found[fieldNames[i]] = text
				}
			}
			return found
		},
		func(reply rueidis.RedisResult) map[string]string {
			values := must(reply.ToArray())
			found := make(map[string]string, len(values))
			for i := range values {
				if !values[i].IsNil() {
					found[fieldNames[i]] = must(values[i].ToString())
				}
			}
			return found
		},
	}
	asUser = reader[user]{
		func(cmd redis.Cmder) (u user) {
			check(cmd.(*redis.MapStringStringCmd).Scan(&u))
			return u
		},
		func(reply rueidis.RedisResult) user {
			fields := must(reply.AsStrMap())
			return user{fields["name"], must(strconv.Atoi(fields["age"])), fields["admin"] == "1"}
		},
	}
)

var hashOperations = []operation{
	op("Hash.Get", hashData,
		func(k *kit, i int) client.Op[string] { return k.hash.GetOp(fieldNames[i]) },
		func(_ *kit, r sender, i int) redis.Cmder { return r.HGet(ctx, "{k}Hash", fieldNames[i]) },
		asString),
	op("Hash.GetMany", hashData,
		func(k *kit, _ int) client.Op[map[string]string] { return k.hash.GetManyOp(fieldNames[:10]) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.HMGet(ctx, "{k}Hash", fieldNames[:10]...) },
		asFound),
	op("Hash.GetAll", userData,
		func(k *kit, _ int) client.Op[map[string]string] { return k.fewHash.GetAllOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.HGetAll(ctx, "{k}Struct") },
		asMap),
	op("Hash.Fields", userData,
		func(k *kit, _ int) client.Op[[]string] { return k.fewHash.FieldsOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.HKeys(ctx, "{k}Struct") },
		asStrings, oneSize, unordered),
	op("Hash.Set", hashData,
		func(k *kit, i int) client.Op[none] { return k.hash.SetOp(fieldNames[i], k.text[0]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.HSet(ctx, "{k}Hash", fieldNames[i], k.text[0]) },
		asNone),
	op("Hash.Set/WithTTL", hashData,
		func(k *kit, i int) client.Op[none] { return k.expiring.SetOp(fieldNames[i], k.text[0]) },
		func(k *kit, r sender, i int) redis.Cmder {
			return r.EvalSha(ctx, setExpiring, []string{"{k}Hash"}, fieldNames[i], k.text[0])
		},
		asNone),
	op("Hash.SetMany", hashData,
		func(k *kit, _ int) client.Op[none] { return k.hash.SetManyOp(k.fields) },
		func(k *kit, r sender, _ int) redis.Cmder { return r.HSet(ctx, "{k}Hash", k.fields) },
		asNone),
	op("Hash.SetIfAbsent", noData,
		func(k *kit, i int) client.Op[bool] { return k.hash.SetIfAbsentOp(fieldNames[i], k.text[0]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.HSetNX(ctx, "{k}Hash", fieldNames[i], k.text[0]) },
		asBool),
	op("Hash.Remove", hashData,
		func(k *kit, i int) client.Op[int64] { return k.hash.RemoveOp(fieldNames[i]) },
		func(_ *kit, r sender, i int) redis.Cmder { return r.HDel(ctx, "{k}Hash", fieldNames[i]) },
		asInt, oneSize),
	op("Hash.Contains", hashData,
		func(k *kit, i int) client.Op[bool] { return k.hash.ContainsOp(fieldNames[i]) },
		func(_ *kit, r sender, i int) redis.Cmder { return r.HExists(ctx, "{k}Hash", fieldNames[i]) },
		asBool, oneSize),
	op("Hash.Len", hashData,
		func(k *kit, _ int) client.Op[int64] { return k.hash.LenOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.HLen(ctx, "{k}Hash") },
		asInt, oneSize),
	op("Hash.IncrBy", hashData,
		func(k *kit, _ int) client.Op[int64] { return k.hash.IncrByOp("n", 1) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.HIncrBy(ctx, "{k}Hash", "n", 1) },
		asInt, oneSize),
	op("Hash.IncrByFloat", hashData,
		func(k *kit, _ int) client.Op[float64] { return k.hash.IncrByFloatOp("n", 0.5) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.HIncrByFloat(ctx, "{k}Hash", "n", 0.5) },
		asFloat, oneSize),
	op("Hash.ExpireField", hashData,
		func(k *kit, i int) client.Op[bool] { return k.hash.ExpireFieldOp(fieldNames[i], time.Hour) },
		func(_ *kit, r sender, i int) redis.Cmder { return r.HExpire(ctx, "{k}Hash", time.Hour, fieldNames[i]) },
		asFieldChanged, oneSize),
	op("Hash.FieldTTL", hashData,
		func(k *kit, i int) client.Op[time.Duration] { return k.hash.FieldTTLOp(fieldNames[i]) },
		func(_ *kit, r sender, i int) redis.Cmder { return r.HPTTL(ctx, "{k}Hash", fieldNames[i]) },
		asFieldTTL, oneSize),
	op("Hash.PersistField", hashData,
		func(k *kit, i int) client.Op[bool] { return k.hash.PersistFieldOp(fieldNames[i]) },
		func(_ *kit, r sender, i int) redis.Cmder { return r.HPersist(ctx, "{k}Hash", fieldNames[i]) },
		asFieldChanged, oneSize),

	op("Struct.Get", userData,
		func(k *kit, _ int) client.Op[user] { return k.user.GetOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.HGetAll(ctx, "{k}Struct") },
		asUser),
	op("Struct.Set", userData,
		func(k *kit, _ int) client.Op[none] { return k.user.SetOp(user{k.text[1], 41, true}) },
		func(k *kit, r sender, _ int) redis.Cmder { return r.HSet(ctx, "{k}Struct", user{k.text[1], 41, true}) },
		asNone),
	op("Struct.Replace", userData,
		func(k *kit, _ int) client.Op[none] { return k.user.ReplaceOp(user{k.text[1], 41, false}) },
		func(k *kit, r sender, _ int) redis.Cmder {
			return r.EvalSha(ctx, replaceUser, []string{"{k}Struct"}, k.text[1], 41)
		},
		asNone),
}
