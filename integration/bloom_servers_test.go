package integration

import (
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
)

// Neither valkey-bloom nor Dragonfly runs here. Their replies, as their source words them, are
// put in place of those of a server with native filters: inside scripts by a prelude that
// stands before redis.pcall and redis.call, and outside by a hook.

// imitate returns a client whose scripts first ask answer, a Lua function of a command that
// can call real, and whose plain BF.INSERT is renamed to insert.
func imitate(e *env, answer, insert string) *client.Client {
	prelude := `local real = redis.pcall
	local answer = ` + answer + `
	local function try(...) return answer(...) or real(...) end
	local redis = setmetatable({pcall = try, call = function(...)
		local reply = try(...)
		if type(reply) == 'table' and reply.err then error(reply.err, 0) end
		return reply
	end}, {__index = redis}) `
	rdb := e.dial(nil)
	rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
		for _, cmd := range cmds {
			switch args := cmd.Args(); args[0] {
			case "evalsha":
				args[1] = strings.Repeat("0", 40) // so that the source follows
			case "eval":
				args[1] = prelude + args[1].(string)
			case "bf.insert":
				args[0] = insert
			}
		}
		return send()
	}))
	return client.New(rdb).WithPrefix(e.c.Key(""))
}

// valkeyBloom has its limit set to 1 MB, and keeps the rate of the last BF.RESERVE in a key.
const valkeyBloom = `function(command, key, rate, capacity)
	if command == 'TYPE' and real('TYPE', key).ok == 'MBbloom--' then
		return {ok = 'bloomfltr'}
	elseif command == 'BF.RESERVE' and capacity * -math.log(rate) / 0.4805 / 8 > 2^20 then
		return {err = 'ERR operation exceeds bloom object memory limit'}
	elseif command == 'BF.RESERVE' then
		real('SET', key .. ':rate', rate)
	elseif command == 'BF.MADD' and rate == 'past the limit' then
		return {{err = 'ERR operation exceeds bloom object memory limit'}}
	end
end`

func TestValkeyBloomReplies(t *testing.T) {
	on(t, []string{"redisbloom", "kvrocks"}, func(e *env) {
		c := imitate(e, valkeyBloom, "bf.insert")
		cfg := bloom.Config{Capacity: 50_000, ErrorRate: 0.01}
		f := bloom.New[string](c, "f", cfg)
		e.is(true)(f.Create(ctx))
		assert.Equal(e, bloom.Native, must(f.Info(ctx)).Backend)
		// Its layers get the rate, half of it, a quarter and so on.
		assert.LessOrEqual(e, 2*must(e.rdb.Get(ctx, f.Key()+":rate").Float64()), cfg.ErrorRate)
		e.is(true)(f.Add(ctx, "a"))
		e.is(false)(f.Contains(ctx, "b"))
		e.fails(bloom.ErrFull)(f.AddOp("past the limit").Run(ctx))

		cfg.Capacity = 1_000_000
		large := bloom.New[string](c, "large", cfg)
		e.is(true)(large.Create(ctx))
		assert.Equal(e, bloom.Bitmap, must(large.Info(ctx)).Backend)
		e.ok(large.Build(ctx, rows("a")))
		e.is(true)(large.Contains(ctx, "a"))
		cfg.Backend = bloom.Native
		assert.ErrorContains(e, dropped(bloom.New[string](c, "forced", cfg).Create(ctx)), "memory limit")
	})
}

const dragonfly = `function(command, key, rate, capacity)
	if command == 'BF.INSERT' or command == 'BF.INFO' then
		return {err = 'ERR unknown command ' .. command}
	elseif command == 'BF.RESERVE' then
		return real(command, key, rate, capacity)
	end
end`

func TestDragonflyReplies(t *testing.T) {
	on(t, []string{"redisbloom", "kvrocks"}, func(e *env) {
		c, items := imitate(e, dragonfly, "bf.no-such-command"), numbered("i", 1500)
		cfg := bloom.Config{Capacity: 1000, ErrorRate: 0.01, Fixed: true}
		f := bloom.New[string](c, "f", cfg)
		e.is(true)(f.Create(ctx))
		added, err := f.AddMany(ctx, items)
		assert.ErrorIs(e, err, bloom.ErrFull)
		assert.Equal(e, 1000, trues(added))
		cfg.Backend = bloom.Native
		e.fails(client.ErrUnsupported)(bloom.New[string](c, "forced", cfg).Create(ctx))

		// A native filter that is there already works too.
		byHand := bloom.New[string](c, "hand", cfg)
		e.ok(e.rdb.BFReserve(ctx, byHand.Key(), 1e-7, 100_000).Err())
		e.is(slices.Repeat([]bool{true}, len(items)))(byHand.AddMany(ctx, items))
		e.is(true)(byHand.Add(ctx, "a"))
		e.is([]bool{true, true, false})(byHand.ContainsMany(ctx, []string{"a", "i0", "b"}))
	})
}
