package main

import (
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
)

// keptHours is the window of the rolling filters.
const keptHours = 3

var (
	smallFilter = bloom.Config{Capacity: 10_000, ErrorRate: 0.01, Backend: bloom.Bitmap}
	// rollingNow stands still, so that no period ends during a case.
	rollingNow = origin.Add(30 * time.Minute)

	classicFilter = classicFor(smallFilter.Capacity, smallFilter.ErrorRate)
	classicPeriod = classicFor(smallFilter.Capacity, smallFilter.ErrorRate/keptHours)

	// Each side has its own filters, which hold every other item. Their formats
	// differ, so only the results are compared.
	filterData = &fixture{state: func(*kit) any { return nil }, commands: func(k *kit) [][]any {
		must(k.filter.Create(ctx))
		check(k.site.Redis.SetBit(ctx, "{k}PerBit", int64(classicFilter.bits), 0).Err())
		for i := 0; i < rows; i += 2 {
			must(k.filter.Add(ctx, k.text[i]))
			check(perBitCall(k.site.Redis, true, k.text[i]).Err())
		}
		return k.dump()
	}}
	rollingData = &fixture{state: filterData.state, commands: func(k *kit) [][]any {
		for i := 0; i < rows; i += 2 {
			at := rollingNow.Add(-time.Duration(i%keptHours) * time.Hour)
			must(rollingAt(k.client, at).Add(ctx, k.text[i]))
			check(perBitRollingCall(k.site.Redis, at, true, k.text[i]).Err())
		}
		return k.dump()
	}}

	// perBitRolling is perBit for one item and a filter for each period, the current
	// one first. It leaves a period at its first clear bit.
	perBitRolling = peerScript(`
local function has(key)
  for i = 3, #ARGV do
    if redis.call('GETBIT', key, ARGV[i]) == 0 then return false end
  end
  return true
end
local add, seen = ARGV[1] == '1', false
if add then
  local set = 0
  for i = 3, #ARGV do set = set + redis.call('SETBIT', KEYS[1], ARGV[i], '1') end
  seen = set == #ARGV - 2
  if not seen then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
end
for i = add and 2 or 1, #KEYS do seen = seen or has(KEYS[i]) end
return seen ~= add and 1 or 0`)

	asOnlyFlag = reader[bool]{
		func(cmd redis.Cmder) bool { return must(cmd.(*redis.Cmd).Slice())[0] == int64(1) },
		func(reply rueidis.RedisResult) bool { return must(must(reply.ToArray())[0].AsBool()) },
	}
)

func rollingAt(c *client.Client, now time.Time) *bloom.Rolling[string] {
	w := bloom.Window{Period: time.Hour, Keep: keptHours, Now: func() time.Time { return now }}
	return bloom.NewRolling[string](c, "{k}Rolling", smallFilter, w)
}

func perBitCall(r sender, add bool, item string) redis.Cmder {
	return r.EvalSha(ctx, perBit.Hash(), []string{"{k}PerBit"}, classicFilter.args(classicFilter.probes, add, item)...)
}

func periodKeys(now time.Time) []string {
	keys := make([]string, keptHours)
	for age := range keys {
		keys[age] = "{k}PerBit:" + strconv.FormatInt(now.Unix()/3600-int64(age), 10)
	}
	return keys
}

func perBitRollingCall(r sender, now time.Time, add bool, item string) redis.Cmder {
	return r.EvalSha(ctx, perBitRolling, periodKeys(now), classicPeriod.args(add, keptHours*3_600_000, item)...)
}

var bloomOperations = []operation{
	{
		name: "Filter.Add", data: filterData, peers: asOnlyFlag.calls,
		ours: calling(
			func(k *kit, i int) client.Op[bool] { return k.filter.AddOp(k.text[i]) },
			func(k *kit, i int) (bool, error) { return k.filter.Add(ctx, k.text[i]) }),
		byHand: func(k *kit, r sender, i int) redis.Cmder { return perBitCall(r, true, k.text[i]) },
	},
	{
		name: "Filter.Contains", data: filterData, peers: asOnlyFlag.calls,
		ours: calling(
			func(k *kit, i int) client.Op[bool] { return k.filter.ContainsOp(k.text[i]) },
			func(k *kit, i int) (bool, error) { return k.filter.Contains(ctx, k.text[i]) }),
		byHand: func(k *kit, r sender, i int) redis.Cmder { return perBitCall(r, false, k.text[i]) },
	},
	op("Rolling.Add", rollingData,
		func(k *kit, i int) client.Op[bool] { return k.rolling.AddOp(k.text[i]) },
		func(k *kit, r sender, i int) redis.Cmder { return perBitRollingCall(r, rollingNow, true, k.text[i]) },
		asScriptBool),
	op("Rolling.Contains", rollingData,
		func(k *kit, i int) client.Op[bool] { return k.rolling.ContainsOp(k.text[i]) },
		func(k *kit, r sender, i int) redis.Cmder { return perBitRollingCall(r, rollingNow, false, k.text[i]) },
		asScriptBool),
	op("Rolling.Delete", rollingData,
		func(k *kit, _ int) client.Op[bool] { return k.rolling.DeleteOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.Unlink(ctx, periodKeys(rollingNow)...) },
		asPositive, oneSize),
}
