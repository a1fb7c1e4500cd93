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
	name       string
	calls      int // in a slice
	concurrent bool
	ours       func(k *kit, c ourCalls, n int)
	goRedis    func(k *kit, byHand handForm, c peerCalls, n int)
	rueidis    func(k *kit, commands []spelling, c peerCalls) // nil where a go-redis pipeline is the peer
}

// callers is the number of goroutines that share the calls of a concurrent run.
const callers = 50

var ways = []way{{
	name: "direct", calls: 20,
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
	rueidis: func(k *kit, commands []spelling, c peerCalls) {
		r := k.rueidis
		for i, command := range commands {
			c.fromRueidis(i, r.Do(ctx, command.build(r)))
		}
	},
}, {
	name: "batch", calls: rows,
	ours: func(k *kit, c ourCalls, n int) {
		b := pipeline.NewBatch(k.client)
		for i := range n {
			c.queue(b, i)
		}
		check(b.Exec(ctx))
		c.collect()
	},
	goRedis: pipelined,
}, {
	name: "batcher", calls: rows,
	ours: func(k *kit, c ourCalls, n int) {
		b := pipeline.NewBatcher(k.client, pipeline.BatcherOptions{})
		for i := range n {
			c.submit(b, i)
		}
		check(b.Close(ctx))
		c.collect()
	},
	goRedis: pipelined,
}, {
	name: "auto", calls: rows, concurrent: true,
	ours: func(k *kit, c ourCalls, n int) { k.crowd.Do(n, c.run) },
	goRedis: func(k *kit, byHand handForm, c peerCalls, n int) {
		shared := must(k.site.Redis.AutoPipeline())
		k.crowd.Do(n, func(i int) { c.fromGoRedis(i, byHand(k, shared, i)) })
	},
	rueidis: func(k *kit, commands []spelling, c peerCalls) {
		r := k.rueidis
		k.crowd.Do(len(commands), func(i int) { c.fromRueidis(i, r.Do(ctx, commands[i].build(r))) })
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
