package integration

import (
	"encoding/json"
	"flag"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/pipeline"
)

var record = flag.Bool("record", false, "record testdata/redisbloom.json from REDISBLOOM_MODULE")

// whereRedisBloomDiffers meets RESP3 booleans, the short reply of a full filter,
// the module's error texts, and "absent" from keys that are missing or no filter.
func whereRedisBloomDiffers(e *env) {
	c := client.New(e.rdb)
	f := bloom.New[string](c, "f", bloom.Config{Capacity: 3, ErrorRate: 1e-6, Fixed: true, Backend: bloom.Native})
	known := func() {
		e.is(true)(f.Create(ctx))
		e.is([]bool{true})(f.AddMany(ctx, []string{"a"}))
	}
	known()
	e.is([]bool{true, false})(f.ContainsMany(ctx, []string{"a", "b"}))
	added, err := f.AddMany(ctx, []string{"a", "b", "c", "d", "a", "e"})
	assert.ErrorIs(e, err, bloom.ErrFull)
	assert.Equal(e, []bool{false, true, true, false, false, false}, added)
	assert.EqualValues(e, 3, must(f.Info(ctx)).Items)

	must(f.Delete(ctx))
	e.fails(bloom.ErrNoFilter)(f.AddMany(ctx, []string{"a"}))
	known()
	must(f.Delete(ctx))
	e.fails(bloom.ErrNoFilter)(f.ContainsMany(ctx, []string{"a"}))
	known()
	e.ok(e.rdb.Set(ctx, "f", "text", 0).Err())
	e.fails(client.ErrWrongType)(f.ContainsMany(ctx, []string{"a"}))
}

// exchange is the name of a round trip's first command, and all bytes of its replies.
type exchange struct{ Command, Replies string }

// converse runs the scenario against a listener that gets its replies from answer.
func converse(t *testing.T, answer func(conn net.Conn, command string, request []byte) string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	var turn sync.Mutex
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				for request := untilQuiet(conn); len(request) > 0; request = untilQuiet(conn) {
					turn.Lock()
					_, _ = io.WriteString(conn, answer(conn, strings.Split(string(request), "\r\n")[2], request))
					turn.Unlock()
				}
			}()
		}
	}()
	whereRedisBloomDiffers(onServer(t, at(listener.Addr().String())))
}

func untilQuiet(conn net.Conn) []byte {
	first := make([]byte, 1)
	_ = conn.SetReadDeadline(time.Time{})
	if _, err := conn.Read(first); err != nil {
		return nil
	}
	_ = conn.SetReadDeadline(time.Now().Add(30 * time.Millisecond))
	rest, _ := io.ReadAll(conn)
	return append(first, rest...)
}

func TestRecordedRedisBloomReplies(t *testing.T) {
	const file = "testdata/redisbloom.json"
	var script []exchange
	if *record {
		s, twins := ownServer(t, harness.Redis8, must(harness.BloomModule())...), map[net.Conn]net.Conn{}
		converse(t, func(conn net.Conn, command string, request []byte) string {
			if twins[conn] == nil {
				twins[conn] = must(net.Dial("tcp", s.Addr))
			}
			must(twins[conn].Write(request))
			replies := string(untilQuiet(twins[conn]))
			if command == "hello" { // the rest describes the machine
				replies = "%1\r\n$5\r\nproto\r\n:3\r\n"
			}
			script = append(script, exchange{command, replies})
			return replies
		})
		require.NoError(t, os.WriteFile(file, append(must(json.MarshalIndent(script, "", " ")), '\n'), 0o600))
	}

	require.NoError(t, json.Unmarshal(must(os.ReadFile(file)), &script))
	left := make(chan exchange, len(script)+1)
	for _, x := range script {
		left <- x
	}
	close(left)
	converse(t, func(_ net.Conn, command string, _ []byte) string {
		next := <-left
		assert.Equal(t, next.Command, command, "the conversation has changed: record it again")
		return next.Replies
	})
	assert.Empty(t, left)
}

// The recording shows that RedisBloom ends its reply at the first item that does not
// fit. Here Kvrocks is made to do the same inside the scripts.
func TestScriptsCopeWithTheShortReplyOfAFullFilter(t *testing.T) {
	const shortening = `local redis = setmetatable({call = function(command, ...)
		local reply = redis.call(command, ...)
		for i = 1, command == 'BF.MADD' and #reply or 0 do
			if type(reply[i]) == 'table' then return {unpack(reply, 1, i)} end
		end
		return reply
	end}, {__index = redis}) `
	on(t, []string{"kvrocks"}, func(e *env) {
		f := bloom.New[string](e.c, "f", bloom.Config{Capacity: 1, ErrorRate: 1e-6, Fixed: true, Backend: bloom.Native})
		must(f.Create(ctx))
		shortened := 0
		e.rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
			if args := cmds[0].Args(); args[0] == "eval" {
				args[1] = shortening + args[1].(string)
				shortened++
			}
			return send()
		}))
		b := pipeline.NewBatch(e.c)
		fits, overflows, present := pipeline.Queue(b, f.AddOp("a")), pipeline.Queue(b, f.AddOp("b")), pipeline.Queue(b, f.AddOp("a"))
		pipeline.Queue(b, f.ExistsOp())
		assert.ErrorIs(e, b.Exec(ctx), bloom.ErrFull)
		assert.Equal(e, 1, shortened)
		e.is(true)(fits.Result())
		e.fails(bloom.ErrFull)(overflows.Result())
		e.is(false)(present.Result())
	})
}
