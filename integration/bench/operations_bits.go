package main

import (
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
)

var (
	bitData = &fixture{commands: func(k *kit) [][]any {
		return [][]any{{"mset", "{k}Bits", k.text[0], "{k}Other", strings.Repeat("U", k.size)}}
	}}

	// These take the destination, and then the sources.
	combinedKeys = []string{"{k}Dest", "{k}Bits", "{k}Other"}
	countBoth    = peerScript(`
redis.call('BITOP', 'AND', KEYS[1], KEYS[2], KEYS[3])
local count = redis.call('BITCOUNT', KEYS[1])
redis.call('DEL', KEYS[1])
return count`)
	storeBoth       = peerScript(`redis.call('BITOP', 'AND', KEYS[1], KEYS[2], KEYS[3]) return redis.call('BITCOUNT', KEYS[1])`)
	storeComplement = peerScript(`
local size = ARGV[1] + 0
local bytes = math.ceil(size / 8)
if redis.call('STRLEN', KEYS[2]) == bytes then
  redis.call('BITOP', 'NOT', KEYS[1], KEYS[2])
else
  local data = redis.call('GETRANGE', KEYS[2], 0, bytes - 1)
  redis.call('SET', KEYS[1], data .. string.rep('\0', bytes - #data))
  redis.call('BITOP', 'NOT', KEYS[1], KEYS[1])
end
if size % 8 > 0 then
  redis.call('BITFIELD', KEYS[1], 'SET', 'u' .. 8 - size % 8, ARGV[1], '0')
end
return redis.call('BITCOUNT', KEYS[1])`)

	asBytes = plain((*redis.StringCmd).Bytes, rueidis.RedisResult.AsBytes)
	asUint8 = then(asInts, func(fields []int64) uint8 { return uint8(fields[0]) })
)

var bitOperations = []operation{
	op("BitSet.Set", bitData,
		func(k *kit, i int) client.Op[bool] { return k.bits.SetOp(int64(i), true) },
		func(_ *kit, r sender, i int) redis.Cmder { return r.SetBit(ctx, "{k}Bits", int64(i), 1) },
		asPositive, oneSize),
	op("BitSet.Get", bitData,
		func(k *kit, i int) client.Op[bool] { return k.bits.GetOp(int64(i)) },
		func(_ *kit, r sender, i int) redis.Cmder { return r.GetBit(ctx, "{k}Bits", int64(i)) },
		asPositive, oneSize),
	op("BitSet.Count", bitData,
		func(k *kit, _ int) client.Op[int64] { return k.bits.CountOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.BitCount(ctx, "{k}Bits", nil) },
		asInt, oneSize),
	op("BitSet.CountRange", bitData,
		func(k *kit, _ int) client.Op[int64] { return k.bits.CountRangeOp(3, 44) },
		func(_ *kit, r sender, _ int) redis.Cmder {
			return r.BitCount(ctx, "{k}Bits", &redis.BitCount{Start: 3, End: 44, Unit: "BIT"})
		},
		asInt, oneSize),
	op("BitSet.Find", bitData,
		func(k *kit, _ int) client.Op[int64] { return k.bits.FindOp(3, 44, true) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.BitPosSpan(ctx, "{k}Bits", 1, 3, 44, "bit") },
		asInt, oneSize),
	op("BitSet.SetRange", bitData,
		func(k *kit, _ int) client.Op[none] { return k.bits.SetRangeOp(3, 44, true) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.BitField(ctx, "{k}Bits", "set", "i42", 3, -1) },
		asNone, oneSize),
	op("BitSet.Bytes", bitData,
		func(k *kit, _ int) client.Op[[]byte] { return k.bits.BytesOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.Get(ctx, "{k}Bits") },
		asBytes),
	op("BitSet.SetBytes", bitData,
		func(k *kit, _ int) client.Op[none] { return k.bits.SetBytesOp(k.bytes) },
		func(k *kit, r sender, _ int) redis.Cmder { return r.Set(ctx, "{k}Bits", k.bytes, 0) },
		asNone),
	op("BitSet.CountWith", bitData,
		func(k *kit, _ int) client.Op[int64] { return k.bits.CountWithOp(bound.And, k.otherBits) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.EvalSha(ctx, countBoth, combinedKeys) },
		asScriptInt, oneSize),
	op("BitSet.Store", bitData,
		func(k *kit, _ int) client.Op[int64] { return k.destBits.StoreOp(bound.And, k.bits, k.otherBits) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.EvalSha(ctx, storeBoth, combinedKeys) },
		asScriptInt, oneSize),
	op("BitSet.StoreComplement", bitData,
		func(k *kit, _ int) client.Op[int64] { return k.destBits.StoreComplementOp(k.bits, 61) },
		func(_ *kit, r sender, _ int) redis.Cmder {
			return r.EvalSha(ctx, storeComplement, combinedKeys[:2], 61)
		},
		asScriptInt, oneSize),
	op("BitSet.CountComplement", bitData,
		func(k *kit, _ int) client.Op[int64] { return k.bits.CountComplementOp(61) },
		func(_ *kit, r sender, _ int) redis.Cmder {
			return r.BitCount(ctx, "{k}Bits", &redis.BitCount{End: 60, Unit: "BIT"})
		},
		then(asInt, func(set int64) int64 { return 61 - set }), oneSize),

	op("BitField.Get", bitData,
		func(k *kit, _ int) client.Op[uint8] { return k.field.GetOp(8) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.BitField(ctx, "{k}Bits", "get", "u8", 8) },
		asUint8, oneSize),
	op("BitField.Set", bitData,
		func(k *kit, _ int) client.Op[uint8] { return k.field.SetOp(8, 7) },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.BitField(ctx, "{k}Bits", "set", "u8", 8, 7) },
		asUint8, oneSize),
	op("BitField.IncrBy", bitData,
		func(k *kit, _ int) client.Op[uint8] { return k.field.IncrByOp(8, 1) },
		func(_ *kit, r sender, _ int) redis.Cmder {
			return r.BitField(ctx, "{k}Bits", "overflow", "sat", "incrby", "u8", 8, 1)
		},
		asUint8, oneSize),
}
