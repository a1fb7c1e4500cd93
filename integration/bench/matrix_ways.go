package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/pipeline"
)

// way is a way of calling, with its counterpart in each peer.
type way struct {
	name          string
	calls, rounds int // on loopback
	concurrent    bool
	ours          func(k *kit, c ourCalls, n int)
	goRedis       func(k *kit, byHand handForm, c peerCalls, n int)
	rueidis       func(r rueidis.Client, commands []spelling, c peerCalls)
}

// callers is the number of goroutines that share the calls of a concurrent run.
const callers = 50

var ways = []way{{
	name: "direct", calls: 20, rounds: 33,
	ours: func(_ *kit, c ourCalls, n int) {
		for i := range n {
			c.run(i)
		}
	},
	goRedis: func(k *kit, byHand handForm, c peerCalls, n int) {
		var r sender = k.site.Redis
		for i := range n {
			c.fromGoRedis(i, byHand(k, r, i))
		}
	},
	rueidis: func(r rueidis.Client, commands []spelling, c peerCalls) {
		for i, command := range commands {
			c.fromRueidis(i, r.Do(ctx, command.build(r)))
		}
	},
}, {
	name: "batch", calls: rows, rounds: 21,
	ours: func(k *kit, c ourCalls, n int) {
		b := pipeline.NewBatch(k.client)
		for i := range n {
			c.queue(b, i)
		}
		check(b.Exec(ctx))
		c.collect()
	},
	goRedis: pipelined, rueidis: doMulti,
}, {
	name: "batcher", calls: rows, rounds: 21,
	ours: func(k *kit, c ourCalls, n int) {
		b := pipeline.NewBatcher(k.client, pipeline.BatcherOptions{})
		for i := range n {
			c.submit(b, i)
		}
		check(b.Close(ctx))
		c.collect()
	},
	goRedis: pipelined, rueidis: doMulti,
}, {
	name: "auto", calls: rows, rounds: 15, concurrent: true,
	ours: func(_ *kit, c ourCalls, n int) { concurrently(callers, n, Metrics{}, c.run) },
	goRedis: func(k *kit, byHand handForm, c peerCalls, n int) {
		shared := must(k.site.Redis.AutoPipeline())
		concurrently(callers, n, Metrics{}, func(i int) { c.fromGoRedis(i, byHand(k, shared, i)) })
	},
	rueidis: func(r rueidis.Client, commands []spelling, c peerCalls) {
		concurrently(callers, len(commands), Metrics{}, func(i int) { c.fromRueidis(i, r.Do(ctx, commands[i].build(r))) })
	},
}}

func pipelined(k *kit, byHand handForm, c peerCalls, n int) {
	pipe := k.site.Redis.Pipeline()
	for i := range n {
		byHand(k, pipe, i)
	}
	for i, cmd := range must(pipe.Exec(ctx)) {
		c.fromGoRedis(i, cmd)
	}
}

func doMulti(r rueidis.Client, commands []spelling, c peerCalls) {
	built := make(rueidis.Commands, len(commands))
	for i, command := range commands {
		built[i] = command.build(r)
	}
	for i, reply := range r.DoMulti(ctx, built...) {
		c.fromRueidis(i, reply)
	}
}

// spelling is the words of a command, around the key that routes it.
type spelling struct {
	before []string
	key    string
	after  []string
}

func (s spelling) build(r rueidis.Client) rueidis.Completed {
	return r.B().Arbitrary(s.before...).Keys(s.key).Args(s.after...).Build()
}

// spell returns the words of n hand-written calls, and sends nothing. So rueidis
// is not charged for hashing an item or formatting a number.
func spell(k *kit, byHand handForm, n int) []spelling {
	pipe, commands := k.site.Redis.Pipeline(), make([]spelling, n)
	for i := range commands {
		words, at := each(byHand(k, pipe, i).Args(), word), 1
		if words[0] = strings.ToUpper(words[0]); words[0] == "EVALSHA" {
			at = 3
		}
		commands[i] = spelling{words[:at], words[at], words[at+1:]}
	}
	return commands
}

// word writes an argument as go-redis does.
func word(arg any) string {
	switch arg := arg.(type) {
	case string:
		return arg
	case []byte:
		return string(arg)
	case float64:
		return strconv.FormatFloat(arg, 'f', -1, 64)
	case bool:
		if arg {
			return "1"
		}
		return "0"
	}
	return fmt.Sprint(arg)
}
