package stream

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
)

// A page is the entries that one command reads.
type page []redis.XMessage

// Pages start small, and grow as far as the size of their entries allows.
const (
	firstPageLen = 32
	maxPageLen   = 512
	maxPageBytes = 1 << 20
)

// nextLen returns how many entries to ask for after p, which is not empty.
func (p page) nextLen() int {
	bytes := 1
	for _, entry := range p {
		for name, value := range entry.Values {
			data, _ := value.(string)
			bytes += len(name) + len(data)
		}
	}
	fitting := int64(len(p)) * maxPageBytes / int64(bytes)
	return int(max(min(fitting, 4*int64(len(p)), maxPageLen), 1))
}

func (p page) lastID() string { return p[len(p)-1].ID }

// fresh keeps d from go-redis's cache, and from a Ring shard that stands in for another.
func fresh(d handle.Draft) handle.Draft {
	d.Fresh = true
	return d
}

// rangeOp is an XRANGE or an XREVRANGE.
func rangeOp(h *client.Handle, name string, command any, from, to string, count int) client.Op[page] {
	d := fresh(handle.Command(h, name, engine.Read, command, from, to, "count", count))
	d.Reader = func(ctx context.Context, words []any) redis.Cmder { return redis.NewXMessageSliceCmd(ctx, words...) }
	return handle.Op(d, func(r any) (page, error) {
		if r == nil {
			return nil, nil
		}
		return r.(*redis.XMessageSliceCmd).Val(), nil
	})
}

// readOp is an XREAD of the entries after an ID. It waits for block, unless that is 0.
func readOp(h *client.Handle, name, after string, count int, block time.Duration) client.Op[page] {
	d := handle.Command(h, name, engine.Read, "xread")
	return pageOp(d, func(ctx context.Context) *redis.XStreamSliceCmd {
		return commands(h).XRead(ctx, &redis.XReadArgs{Streams: []string{h.Key(), after}, Count: int64(count), Block: orNotAtAll(block)})
	})
}

// readGroupOp is an XREADGROUP of new entries. It waits for block, unless that is 0.
func readGroupOp(h *client.Handle, name, group, consumer string, count int, block time.Duration) client.Op[page] {
	d := handle.Command(h, name, engine.Once, "xreadgroup")
	return pageOp(d, func(ctx context.Context) *redis.XStreamSliceCmd {
		return commands(h).XReadGroup(ctx, &redis.XReadGroupArgs{
			Group: group, Consumer: consumer, Streams: []string{h.Key(), ">"}, Count: int64(count), Block: orNotAtAll(block),
		})
	})
}

// commands makes go-redis's own commands without sending them. Only those know where their
// key is, and may block for longer than the client's ReadTimeout.
func commands(h *client.Handle) redis.Cmdable { return handle.Client(h).Conn().Redis.Pipeline() }

// orNotAtAll translates for go-redis, to which a block of 0 means for ever.
func orNotAtAll(block time.Duration) time.Duration {
	if block == 0 {
		return -1
	}
	return block
}

func pageOp(d handle.Draft, command func(context.Context) *redis.XStreamSliceCmd) client.Op[page] {
	d.Alone = true
	d.KeysInArgs = true
	d.Reader = func(ctx context.Context, _ []any) redis.Cmder { return command(ctx) }
	return handle.Op(fresh(d), func(r any) (page, error) {
		cmd, _ := r.(*redis.XStreamSliceCmd)
		if cmd == nil || len(cmd.Val()) == 0 {
			return nil, nil
		}
		return cmd.Val()[0].Messages, nil
	})
}
