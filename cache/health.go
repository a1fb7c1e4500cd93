package cache

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/internal/slot"
)

const (
	// patience is how long Redis may take to answer before it is doubted.
	patience   = time.Second
	probePause = 250 * time.Millisecond
	// forgetAfter is how long a node is probed after the last call that wanted it.
	forgetAfter = time.Minute
)

var errDown = errors.New("the server does not answer, so it is not asked")

//go:embed probe.lua
var probeLua string

var probeScript = engine.NewScript(probeLua)

// health knows which nodes are down, so that calls need not wait for them. There is one for plain
// reads and one for scripts, because a server whose writes are paused answers only the former.
//
// A command that fails or is slow only raises a doubt, since the cause may be the caller's own
// deadline or one bad connection. A probe in the background decides, and goes on until the
// node answers.
type health struct {
	client   *engine.Client
	reads    *health // nil in that of the reads; a node that is down for them is down for scripts too
	watching atomic.Bool
	doubts   atomic.Int32 // the size of nodes, which calls read at less cost
	nodes    sync.Map     // a *redis.Client, nil where nodes are hidden or unknown, to its *suspect
	gaps     atomic.Pointer[gaps]
}

// suspect is a node that is being probed.
type suspect struct {
	down   atomic.Bool
	wanted atomic.Bool // a call has passed it by
}

// gaps is the slots that a Cluster serves, without those of a dead master that has no successor.
// go-redis sends their keys to any node, and that node is not to blame.
type gaps struct {
	served []redis.SlotRange
	finder *suspect
}

func (g *gaps) has(key string) bool {
	n := int64(slot.Of(key))
	return !slices.ContainsFunc(g.served, func(r redis.SlotRange) bool { return r.Start <= n && n <= r.End })
}

func newHealth(c *engine.Client) (reads, scripts *health) {
	// Without a dispatcher, a probe does not queue behind the calls that are stuck.
	direct := c.WithDispatcher(nil)
	reads = &health{client: direct}
	return reads, &health{client: direct, reads: reads}
}

// outage returns an error if key's node is down.
func (h *health) outage(ctx context.Context, key string) error {
	if h.reads != nil && h.reads.outage(ctx, key) != nil {
		return errDown
	}
	if h.doubts.Load() == 0 {
		return nil
	}
	if g := h.gaps.Load(); g != nil && g.has(key) {
		g.finder.wanted.Store(true)
		return errDown
	}
	// A Cluster client that has never reached a node would dial again to find that of key.
	if h.isDown(nil) {
		return errDown
	}
	node, _ := h.client.Conn().Node(ctx, key)
	if h.isDown(node) {
		return errDown
	}
	return nil
}

func (h *health) isDown(node *redis.Client) bool {
	s, doubted := h.nodes.Load(node)
	if !doubted {
		return false
	}
	s.(*suspect).wanted.Store(true)
	return s.(*suspect).down.Load()
}

// watch doubts the nodes of keys unless answered is called in time.
func (h *health) watch(keys ...string) (answered func() bool) {
	return time.AfterFunc(patience, func() { h.examine(keys...) }).Stop
}

// sample is watch for one read at a time, so that the other hits pay for no timer.
func (h *health) sample(keys ...string) (answered func()) {
	if h.watching.Load() || h.watching.Swap(true) {
		return func() {}
	}
	var inTime atomic.Bool
	watched := slices.Clone(keys) // so that only this read allocates its list
	time.AfterFunc(patience, func() {
		h.watching.Store(false)
		if !inTime.Load() {
			h.examine(watched...)
		}
	})
	return func() { inTime.Store(true) }
}

// doubt takes the failure of a command on key, and reports whether that calls for a probe.
func (h *health) doubt(key string, err error) bool {
	suspicious := engine.Transient(err) || errors.Is(err, context.DeadlineExceeded)
	if suspicious {
		go h.examine(key)
	}
	return suspicious
}

// examine starts a probe of each node of keys that has none.
func (h *health) examine(keys ...string) {
	seen := map[*redis.Client]bool{}
	for _, key := range keys {
		var node *redis.Client
		// It may run the application's hooks, whose panic leaves the node unknown.
		_ = engine.Recovering(func() (err error) {
			node, err = h.client.Conn().Node(context.Background(), key)
			return err
		})
		if !seen[node] {
			seen[node] = true
			go h.probe(node, key)
		}
		if node == nil { // that probe stands for all nodes
			return
		}
	}
}

// probe asks node for key until it answers, unless that is being done.
func (h *health) probe(node *redis.Client, key string) {
	s := new(suspect)
	if _, probed := h.nodes.LoadOrStore(node, s); probed {
		return
	}
	h.doubts.Add(1)
	defer h.doubts.Add(-1)
	defer h.nodes.Delete(node)
	defer h.gaps.Store(nil) // another prober that has found some will find them again
	slow := time.AfterFunc(patience, func() { s.down.Store(true) })
	defer slow.Stop()

	for wanted := time.Now(); time.Since(wanted) < forgetAfter; time.Sleep(probePause) {
		inGap := h.findGap(node, key, s)
		if !inGap && !h.unanswered(key) {
			return
		}
		slow.Stop()
		s.down.Store(!inGap)
		if s.wanted.Swap(false) {
			wanted = time.Now()
		}
	}
}

// findGap reports whether a Cluster has no master for key, and records what else it has none for.
// It asks the suspected node, which would otherwise be blamed for the silence of another.
func (h *health) findGap(node *redis.Client, key string, finder *suspect) bool {
	_, isCluster := h.client.Conn().Inner.(*redis.ClusterClient)
	if !isCluster || node == nil || h.client.Conn().Usable(context.Background()) != nil {
		return false
	}
	g := &gaps{finder: finder}
	// Redis 6.2 lacks this command, and there go-redis keeps a dead master's slots.
	err := engine.Recovering(func() error {
		shards, err := node.ClusterShards(context.Background()).Result()
		for _, shard := range shards {
			if slices.ContainsFunc(shard.Nodes, func(n redis.Node) bool { return n.Role == "master" && n.Health == "online" }) {
				g.served = append(g.served, shard.Slots...)
			}
		}
		return err
	})
	if err != nil || !g.has(key) {
		return false
	}
	h.gaps.Store(g)
	return true
}

// unanswered sends one probe. A refusal, as by an ACL or a closed client, is no outage.
func (h *health) unanswered(key string) bool {
	const name = "Cache.probe"
	probe := &engine.Request{Name: name, Effect: engine.Read, Command: "exists", Key: key}
	if h.reads != nil {
		probe = probeScript.Request(name, engine.Read, []string{key})
	}
	err := engine.Recovering(func() error {
		_, err := engine.NewOp(h.client, fresh(probe), reply.None).Send(context.Background())
		return err
	})
	return err != nil && engine.Transient(err)
}
